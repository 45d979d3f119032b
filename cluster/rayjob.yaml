# One run, on a cluster that lasts only as long. It needs KubeRay 1.6 or later. See docs/cluster.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: uqg-run
spec:
  entrypoint: python -m jobs.pipeline --recipe cluster --corpus s3://BUCKET/text --out s3://BUCKET/run
  backoffLimit: 3  # a retry starts a new cluster, and the run resumes from its folder
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 600  # longer than the gaps between stages, so that nodes keep their models
    headGroupSpec:
      serviceType: ClusterIP  # the dashboard is reached with `kubectl port-forward`, and with the token
      rayStartParams:
        num-cpus: "0"  # the head runs the driver alone
      template:  # keep it on a machine that can't be taken away
        spec:
          containers:
            - name: ray-head
              image: uqg-ray:0.1.0
              envFrom:
                - secretRef: { name: uqg-storage, optional: true }
              resources:
                requests: { cpu: "4", memory: 16Gi }
                limits: { cpu: "4", memory: 16Gi }
    workerGroupSpecs:
      - groupName: gpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            tolerations:
              - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
            containers:
              - name: ray-worker
                image: uqg-ray:0.1.0
                envFrom:
                  - secretRef: { name: uqg-storage, optional: true }
                resources:
                  requests: { cpu: "12", memory: 48Gi, nvidia.com/gpu: "1", ephemeral-storage: 40Gi }
                  limits: { cpu: "12", memory: 48Gi, nvidia.com/gpu: "1" }
