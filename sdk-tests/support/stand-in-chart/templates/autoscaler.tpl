{{- $name := printf "%s-%s" .Release.Name .Values.nameOverride }}
{{- $selector := dict "app.kubernetes.io/instance" .Release.Name }}
{{- $labels := merge (dict) $selector .Values.additionalLabels }}
apiVersion: v1
kind: ServiceAccount
metadata: { name: {{ $name }} }
{{- with .Values.expanderPriorities }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: cluster-autoscaler-priority-expander }
data:
  priorities: |
    {{- range $rank, $patterns := . }}
    {{ $rank }}: {{ toJson $patterns }}
    {{- end }}
{{- end }}
{{- if .Values.autoscalingGroups }}
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: {{ $name }}, labels: {{ toJson $labels }} }
spec:
  selector: { matchLabels: {{ toJson $selector }} }
  strategy: {{ toJson .Values.updateStrategy }}
  template:
    metadata: { labels: {{ toJson $labels }}, annotations: {{ toJson .Values.podAnnotations }} }
    spec:
      serviceAccountName: {{ $name }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: cluster-autoscaler
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag }}
          resources: {{ toJson .Values.resources }}
          command:
            - ./cluster-autoscaler
            - --cloud-provider={{ .Values.cloudProvider }}
            - --namespace={{ .Release.Namespace }}
            {{- range .Values.autoscalingGroups }}
            - --nodes={{ join ":" (list .minSize .maxSize .instanceType .region .name) }}
            {{- end }}
            {{- range $flag, $value := .Values.extraArgs }}
            - --{{ first (splitList "_" $flag) }}={{ $value }}
            {{- end }}
          env:
            {{- range $variable, $value := .Values.extraEnv }}
            - { name: {{ $variable }}, value: {{ quote $value }} }
            {{- end }}
            {{- range $variable, $source := .Values.extraEnvSecrets }}
            - { name: {{ $variable }}, valueFrom: { secretKeyRef: {{ toJson $source }} } }
            {{- end }}
          volumeMounts:
            {{- range $volume, $secret := .Values.extraVolumeSecrets }}
            - { name: {{ $volume }}, mountPath: {{ $secret.mountPath }} }
            {{- end }}
      volumes:
        {{- range $volume, $secret := .Values.extraVolumeSecrets }}
        - { name: {{ $volume }}, secret: { secretName: {{ $secret.name }} } }
        {{- end }}
{{- end }}
