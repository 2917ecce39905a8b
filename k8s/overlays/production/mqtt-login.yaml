apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: adaparl
          env:
            - name: ADAPARL_MQTT_PASSWORD
              valueFrom:
                secretKeyRef: { name: mqtt, key: password }
