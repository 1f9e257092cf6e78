# One server from the vstate image, with a password and a volume. See docs/installing.md.
apiVersion: v1
kind: Service
metadata:
  name: vstate
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: vstate
  ports:
    - name: redis
      port: 6379
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: vstate
spec:
  serviceName: vstate
  # A second one would be a separate store, not a replica.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: vstate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: vstate
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          # Where you pushed the result of `make image`.
          image: registry.example.com/vstate:latest
          args:
            - --requirepass
            - $(REDISCLI_AUTH)
            - --appendonly
            - "yes"
            # Half the container's limit, since a rewrite of the append-only file forks the server.
            - --maxmemory
            - 512mb
            - --maxmemory-policy
            - noeviction
          env:
            # The probes read it too.
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: vstate
                  key: password
          ports:
            - name: redis
              containerPort: 6379
          # Kubernetes ignores an image's own health check.
          readinessProbe:
            exec:
              command: [vstate-healthcheck]
            timeoutSeconds: 3
          # The port is open while data loads, so a long load isn't cut short.
          livenessProbe:
            tcpSocket:
              port: redis
          resources:
            requests:
              cpu: 100m
              memory: 1Gi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 4Gi
