# Audits every GPU of every GPU node once, beside whatever runs there. docs/guides/clusters.md has the steps.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: samebits-audit
spec:
  selector:
    matchLabels: {app: samebits-audit}
  template:
    metadata:
      labels: {app: samebits-audit}
    spec:
      runtimeClassName: nvidia
      nodeSelector: {nvidia.com/gpu.present: "true"}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 5
      containers:
        - name: audit
          image: samebits  # as pushed to your registry
          # A DaemonSet restarts a container that ends, so this one stays, and is ready once its
          # log is complete.
          command:
            - sh
            - -c
            - samebits audit --out - --host "$NODE_NAME"; touch /tmp/done; exec sleep infinity
          readinessProbe:
            exec:
              command: [test, -e, /tmp/done]
            periodSeconds: 5
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # It claims no GPU, so it also reaches those that other pods hold.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 8Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
