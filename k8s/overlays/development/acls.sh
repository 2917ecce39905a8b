# Gives the cloud the rights that `adaparl topics` prints. Until then it has none. $1 is the internal listener.
export KAFKA_HEAP_OPTS=-Xmx64m
broker=$1

allow() {
    until /opt/kafka/bin/kafka-acls.sh --bootstrap-server "$broker" --add --allow-principal User:cloud "$@"; do
        sleep 2
    done
}
allow --operation Read --topic adaparl.actions --group adaparl.cloud
allow --operation Write --topic adaparl.controls
