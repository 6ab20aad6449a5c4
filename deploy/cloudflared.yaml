# The cluster's end of a Cloudflare Tunnel, for Workers VPC and for Access alike. It needs the tunnel's token:
#   kubectl -n watchpost create secret generic cloudflared --from-literal=token="$TUNNEL_TOKEN"
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: watchpost
  name: cloudflared
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: cloudflared }
  template:
    metadata:
      labels: { app.kubernetes.io/name: cloudflared }
    spec:
      # It only carries requests. Watchpost brings the credentials.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: cloudflared }
      containers:
        - name: cloudflared
          image: cloudflare/cloudflared:2026.10.1
          # Workers VPC needs QUIC, and so outbound UDP on port 7844.
          args: [tunnel, --no-autoupdate, --protocol=quic, "--metrics=0.0.0.0:2000", run]
          env:
            - name: TUNNEL_TOKEN
              valueFrom:
                secretKeyRef: { name: cloudflared, key: token }
          ports:
            - { name: metrics, containerPort: 2000 }
          readinessProbe:
            httpGet: { path: /ready, port: metrics }
          livenessProbe:
            httpGet: { path: /ready, port: metrics }
            failureThreshold: 6
          resources:
            requests: { cpu: 20m, memory: 64Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # For the caPool of a tunnel hostname.
            - { name: cluster-ca, mountPath: /etc/cluster-ca, readOnly: true }
      volumes:
        - name: cluster-ca
          configMap: { name: kube-root-ca.crt }
