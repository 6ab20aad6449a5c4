{{- $repository := include "watchpost.text" .Values.image.repository -}}
{{- $tag := include "watchpost.text" .Values.image.tag | default .Chart.AppVersion -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "watchpost.metadata" . | nindent 2 }}
spec:
  # One process owns the data, so the old pod ends before the new one starts.
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels:
      {{- include "watchpost.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "watchpost.selector" . | nindent 8 }}
      annotations: {{ include "watchpost.texts" (list .Values.podAnnotations) }}
    spec:
      serviceAccountName: {{ include "watchpost.name" . }}
      # Their variables would begin with WATCHPOST_ too.
      enableServiceLinks: false
      securityContext: {{ include "watchpost.podSecurityContext" . }}
      imagePullSecrets:
        {{- range .Values.image.pullSecrets | default list }}
        - {{ include "watchpost.texts" (list .) }}
        {{- end }}
      nodeSelector: {{ include "watchpost.texts" (list .Values.nodeSelector) }}
      tolerations:
        {{- range .Values.tolerations | default list }}
        - {{ include "watchpost.texts" (list . "key" "value") }}
        {{- end }}
      containers:
        - name: watchpost
          image: {{ printf "%s:%s" $repository $tag | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ quote . }}
          {{- end }}
          command: [watchpost]
          args:
            - serve
            - --in-cluster
            - {{ printf "--name=%s" (include "watchpost.text" .Values.cluster.name) | quote }}
            - --config=/etc/watchpost/watchpost.yaml
            - --data-dir=/data/watchpost
            - {{ printf "--host=%s" .Values.host | quote }}
            {{- if .Values.prune }}
            - --prune
            {{- end }}
            {{- if .Values.allowPrivateUrls }}
            - --allow-private-urls
            {{- end }}
          envFrom:
            - secretRef: { name: {{ include "watchpost.secret" . | quote }} }
          env:
            # Named, so that the pod does not start without them.
            - name: WATCHPOST_TOKEN
              valueFrom:
                secretKeyRef: { name: {{ include "watchpost.secret" . | quote }}, key: WATCHPOST_TOKEN }
            {{- with .Values.slack }}
            {{- if .enabled }}
            - name: {{ quote .urlKey }}
              valueFrom:
                secretKeyRef: { name: {{ include "watchpost.secret" $ | quote }}, key: {{ quote .urlKey }} }
            {{- end }}
            {{- end }}
            {{- with include "watchpost.publicUrl" . }}
            - { name: WATCHPOST_PUBLIC_URL, value: {{ quote . }} }
            {{- end }}
            - { name: HOME, value: /tmp }
            {{- range .Values.env | default list }}
            - {{ include "watchpost.texts" (list . "name" "value") }}
            {{- end }}
          ports:
            - { name: http, containerPort: 8787 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 10
          resources: {{ include "watchpost.present" .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/watchpost, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: {{ include "watchpost.claim" . | default (include "watchpost.name" .) | quote }} }
        - name: config
          configMap: { name: {{ include "watchpost.name" . }} }
        - name: tmp
          emptyDir: {}
