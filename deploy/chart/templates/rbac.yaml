apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "watchpost.metadata" . | nindent 2 }}
{{- if (.Values.rbac | default dict).create }}

{{- /* The UID of kube-system tells this cluster from any other. */}}
{{- $wide := list (dict "apiGroups" (list "") "resources" (list "namespaces") "resourceNames" (list "kube-system") "verbs" (list "get")) }}
{{- $byNamespace := dict }}
{{- range $name, $watch := (include "watchpost.sections" . | fromJson).watches }}
{{- if $watch }}
  {{- range $rule := include "watchpost.rules" (dict "chart" $ "name" $name "watch" $watch) | fromJsonArray }}
    {{- range $watch.namespaces }}
      {{- $_ := set $byNamespace . (append (get $byNamespace . | default list) $rule) }}
    {{- else }}
      {{- $wide = append $wide $rule }}
    {{- end }}
    {{- /* A custom resource's printer columns are in its definition. */}}
    {{- if contains "." (without $rule.apiGroups "coordination.k8s.io" | join " ") }}
      {{- $columns := dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "verbs" (list "get") }}
      {{- if ne (first $rule.resources) "*" }}
        {{- $_ := set $columns "resourceNames" (list (printf "%s.%s" (first $rule.resources) (first $rule.apiGroups))) }}
      {{- end }}
      {{- $wide = append $wide $columns }}
    {{- end }}
  {{- end }}
  {{- if $watch.namespaceSelector }}
    {{- $wide = append $wide (dict "apiGroups" (list "") "resources" (list "namespaces") "verbs" (list "get" "list" "watch")) }}
  {{- end }}
{{- end }}
{{- end }}
{{- $_ := set $byNamespace "" (concat $wide (.Values.rbac.extraRules | default list)) }}

{{- range $namespace, $rules := $byNamespace }}
{{- $kind := ternary "ClusterRole" "Role" (eq $namespace "") }}
{{- $name := printf "%s:%s" $.Release.Namespace (include "watchpost.name" $) }}
{{- $metadata := dict "name" $name "labels" (include "watchpost.selector" $ | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules:
  {{- range uniq $rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }} }
subjects:
  - { kind: ServiceAccount, namespace: {{ quote $.Release.Namespace }}, name: {{ include "watchpost.name" $ }} }
{{- end }}
{{- end }}
