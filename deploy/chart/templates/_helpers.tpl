{{- define "watchpost.name" -}}
{{- ternary .Release.Name (printf "%s-watchpost" .Release.Name) (contains "watchpost" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/*
A value as text, from its name and itself. Helm reads each number as a float, which prints as 2.0261231e+07, and it cannot tell
1.10 from 1.1, or no from false.
*/}}
{{- define "watchpost.text" -}}
{{- $value := last . -}}
{{- if kindIs "string" $value -}}
{{- $value -}}
{{- else if regexMatch "^-?[0-9]{1,15}$" (toJson $value) -}}
{{- toJson $value -}}
{{- else if not (kindIs "invalid" $value) -}}
{{- fail (printf "%s: Helm read this as %s, which may not be what was typed. Put it in quotes." (first .) (toJson $value)) -}}
{{- end -}}
{{- end -}}

{{- define "watchpost.required" -}}
{{- include "watchpost.text" . | required (printf "%s: needs a value." (first .)) -}}
{{- end -}}

{{/* "true" or nothing, from a switch's name and value. To a template, the text "false" would be true. */}}
{{- define "watchpost.isOn" -}}
{{- if and (last .) (not (kindIs "bool" (last .))) -}}
{{- fail (printf "%s: must be true or false, with no quotes." (first .)) -}}
{{- else if last . -}}
true
{{- end -}}
{{- end -}}

{{/* As JSON, from its name and itself: a map with text in each field, or in those that are named after it. */}}
{{- define "watchpost.texts" -}}
{{- $result := dict -}}
{{- $fields := slice . 2 -}}
{{- range $key, $value := index . 1 | default dict -}}
{{- if kindIs "invalid" $value -}}
{{- else if and $fields (not (has $key $fields)) -}}
{{- $_ := set $result $key $value -}}
{{- else -}}
{{- $_ := set $result $key (include "watchpost.text" (list (printf "%s.%s" (first $) $key) $value)) -}}
{{- end -}}
{{- end -}}
{{- toJson $result -}}
{{- end -}}

{{/* As JSON: a map less what is null or false, at any depth. Helm 4.2 drops a parent chart's null, but passes on its false. */}}
{{- define "watchpost.present" -}}
{{- $result := dict -}}
{{- range $key, $value := . | default dict -}}
{{- if kindIs "map" $value -}}
{{- $_ := set $result $key (include "watchpost.present" $value | fromJson) -}}
{{- else if not (has (toJson $value) (list "null" "false")) -}}
{{- $_ := set $result $key $value -}}
{{- end -}}
{{- end -}}
{{- toJson $result -}}
{{- end -}}

{{- define "watchpost.secret" -}}
{{- include "watchpost.text" (list "existingSecret" .Values.existingSecret) | default .Release.Name -}}
{{- end -}}

{{- define "watchpost.claim" -}}
{{- include "watchpost.text" (list "persistence.existingClaim" (.Values.persistence).existingClaim) -}}
{{- end -}}

{{- define "watchpost.cluster" -}}
{{- include "watchpost.required" (list "cluster.name" (.Values.cluster).name) -}}
{{- end -}}

{{/* As JSON: the watches, alerts and webhooks, less those that are turned off, and with each namespace as text. */}}
{{- define "watchpost.sections" -}}
{{- $sections := pick .Values "watches" "alerts" "webhooks" | deepCopy -}}
{{- range $section := $sections -}}
{{- range $name, $item := $section | default dict -}}
{{- if has (toJson $item) (list "null" "false") -}}
{{- $_ := unset $section $name -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- range $name, $watch := $sections.watches | default dict -}}
{{- with $watch.namespaces -}}
{{- $namespaces := list -}}
{{- range . -}}
{{- $namespaces = append $namespaces (include "watchpost.required" (list (printf "watches.%s.namespaces" $name) .)) -}}
{{- end -}}
{{- $_ := set $watch "namespaces" $namespaces -}}
{{- end -}}
{{- end -}}
{{- toJson $sections -}}
{{- end -}}

{{/* The image gives the user. The volume needs a group, which OpenShift chooses by itself and lets no pod choose. */}}
{{- define "watchpost.podSecurityContext" -}}
{{- $context := .Values.podSecurityContext | default dict | deepCopy -}}
{{- if and (kindIs "map" .Values.podSecurityContext) (not (hasKey $context "fsGroup")) (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) -}}
{{- $_ := set $context "fsGroup" 1000 -}}
{{- end -}}
{{- include "watchpost.present" $context -}}
{{- end -}}

{{- define "watchpost.selector" -}}
app.kubernetes.io/name: watchpost
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "watchpost.metadata" -}}
name: {{ include "watchpost.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "watchpost.selector" . | nindent 2 }}
{{- end -}}

{{/* The groups of the built-in resources that can be named without one. */}}
{{- define "watchpost.groups" -}}
"": [configmaps, endpoints, events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, podtemplates,
  replicationcontrollers, resourcequotas, secrets, serviceaccounts, services]
apps: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
batch: [cronjobs, jobs]
autoscaling: [horizontalpodautoscalers]
policy: [poddisruptionbudgets]
networking.k8s.io: [ingressclasses, ingresses, networkpolicies]
rbac.authorization.k8s.io: [clusterrolebindings, clusterroles, rolebindings, roles]
storage.k8s.io: [storageclasses]
{{- end -}}

{{/* The rule for one watch's resource, as JSON. RBAC knows only plurals, and a chart cannot ask discovery. */}}
{{- define "watchpost.rule" -}}
{{- $resource := .resource | toString | trim | lower -}}
{{- $plural := splitList "." $resource | first -}}
{{- $group := regexReplaceAll "^v[0-9]+[a-z0-9]*(\\.|$)" (splitList "." $resource | rest | join ".") "" -}}
{{- $isKnown := contains "." $group -}}
{{- range $known, $plurals := include "watchpost.groups" . | fromYaml -}}
{{- if and (has $plural $plurals) (has $group (list "" $known)) -}}
{{- $group = $known -}}
{{- $isKnown = true -}}
{{- end -}}
{{- end -}}
{{- if and (eq $plural "*") $group -}}
{{- /* With get, a wildcard would open subresources too. */ -}}
{{- dict "apiGroups" (list $group) "resources" (list "*") "verbs" (list "list" "watch") | toJson -}}
{{- else if $isKnown -}}
{{- dict "apiGroups" (list $group) "resources" (list $plural) "verbs" (list "get" "list" "watch") | toJson -}}
{{- else if not .hasExtraRules -}}
{{- fail (printf "watches.%s: the chart cannot tell which rights %q needs. Write its plural and group, as in deployments.apps, or give them in rbac.extraRules." .name $resource) -}}
{{- end -}}
{{- end -}}
