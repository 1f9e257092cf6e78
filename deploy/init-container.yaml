# The least that puts vstate into a stock Redis or Valkey image: copy these parts into your own
# workload or a chart's values. It has no password and keeps no data. See docs/installing.md.
# With replicas, also give every server `--min-replicas-to-write 1`: see docs/operating.md.
apiVersion: v1
kind: Pod
metadata:
  name: valkey-with-vstate
spec:
  volumes:
    - name: vstate
      emptyDir: {}
  initContainers:
    - name: vstate
      # From `make image`, on a base with the server's C library: Alpine for Alpine, else Debian.
      image: registry.example.com/vstate:latest
      command: [cp, /usr/local/lib/vstate/libvstate.so, /vstate/]
      volumeMounts:
        - name: vstate
          mountPath: /vstate
  containers:
    - name: valkey
      image: valkey/valkey:9.1
      args: [--loadmodule, /vstate/libvstate.so]
      volumeMounts:
        - name: vstate
          mountPath: /vstate
          readOnly: true
