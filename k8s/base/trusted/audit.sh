# Scores this pod's shard of the last days. The last shard's pod then merges them all, so the
# Job cannot succeed unless the gate was applied to every user.
set -eu

results=$REPORTS/$JOB_NAME
today=$(date -u +%F)
first_day=$(date -u +%F -d "$today -$DAYS days")

# First, so that a full volume or a failing gate does not keep old reports. A statement names nobody, and stays.
if [ "$JOB_COMPLETION_INDEX" -eq 0 ]; then
    find "$REPORTS" -mindepth 2 -type f -mmin "+$((KEEP_DAYS * 1440 - 60))" ! -path '*/report/statement.html' -delete || true
    find "$REPORTS" -mindepth 1 -type d -empty ! -path "$results*" ! -name lost+found -delete || true
fi

# Results appear whole or not at all, so a pod that was killed leaves nothing in the way of the next.
mkdir -p "$results/shards"
draft=$(mktemp -d "$results/.draft-XXXXXX")
trap 'rm -rf "$draft"' EXIT

shard=$results/shards/$JOB_COMPLETION_INDEX
if [ ! -d "$shard" ]; then
    adaparl audit "$ARCHIVE" --shard "$JOB_COMPLETION_INDEX/$SHARDS" \
        --from "$first_day" --to "$today" --out "$draft/shard" >/dev/null
    mv -T "$draft/shard" "$shard"
fi
[ "$JOB_COMPLETION_INDEX" -eq $((SHARDS - 1)) ] || exit 0

while [ "$(ls "$results/shards" | wc -l)" -lt "$SHARDS" ]; do sleep 1; done
rm -rf "$results/report"
status=0
adaparl audit "$results/shards" --max-advantage "$MAX_ADVANTAGE" --gate fleet \
    ${SECRET:+--secret "$SECRET"} --out "$results/report" || status=$?
[ "$status" -eq 4 ] && [ "$UNDECIDED" = pass ] || exit "$status"
