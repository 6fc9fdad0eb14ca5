# Runs `estimate serve --workloads` on every Linux node. docs/workloads.md says how to install it.
apiVersion: v1
kind: Namespace
metadata:
  name: wattprint
  labels:
    # Only this level admits a hostPath volume. In all else the pod meets the restricted level.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wattprint
  namespace: wattprint
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: wattprint
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wattprint
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: wattprint
          image: registry.example/wattprint:0.1.0 # your build of the Containerfile
          args: [serve, --workloads, --host-root=/host, --host=0.0.0.0, --port=8000]
          env:
            - name: WATTPRINT_TOKEN
              valueFrom:
                secretKeyRef:
                  name: wattprint
                  key: token
            # Without a region, carbon is at the world's mean intensity.
            # - name: WATTPRINT_REGION
            #   value: aws:eu-west-1
          ports:
            - name: http
              containerPort: 8000
          # /health needs no token.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 20m, memory: 96Mi}
            limits: {cpu: 500m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
            - name: container-names
              mountPath: /host/var/log/containers
              readOnly: true
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # This folder holds only links. The logs to which they point are not mounted.
        - name: container-names
          hostPath: {path: /var/log/containers, type: Directory}
