# An autoscaling Ray cluster on AWS: a CPU head with an MLflow server, GPU workers that scale from
# zero, and an S3 bucket for data and results. It is checked against Ray's schema, but has not been
# launched on a cloud. Fill in the lines marked "yours", then see docs/cluster.md.
#   ray up cluster.yaml
cluster_name: phenoray
max_workers: 4
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  # Nodes get no public address: reach them from inside the VPC, or through a VPN.
  use_internal_ips: true
  security_group:
    GroupName: phenoray
    IpPermissions:
      - IpProtocol: tcp
        FromPort: 22
        ToPort: 22
        IpRanges:
          - CidrIp: 172.31.0.0/16 # yours: the VPC's range

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-gpu
  head_image: rayproject/ray:2.61.0-py311-cpu
  container_name: phenoray
  run_options:
    - --env BUCKET=s3://my-phenoray-bucket # yours: a bucket in that region
    - --env RAY_USAGE_STATS_REPORT_URL=disabled://
  head_run_options:
    # Only a job's driver talks to MLflow, and drivers run on the head.
    - --env MLFLOW_TRACKING_URI=http://127.0.0.1:5000
    - --volume /home/ubuntu/mlflow:/home/ray/mlflow # so that the runs outlive the container

# phenoray reads `resources` to learn what can come, so keep them true to the instance types.
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 8}
    node_config:
      InstanceType: m6i.2xlarge
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g6.2xlarge
      BlockDeviceMappings: *disk
      # Ray gives only the head leave to use S3, and workers store checkpoints there.
      IamInstanceProfile: {Name: phenoray-worker} # yours: one that may read and write the bucket

# Make the token first, with `ray get-auth-token --generate`.
file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token
  ~/phenoray/pyproject.toml: pyproject.toml
  ~/phenoray/constraints.txt: constraints.txt

initialization_commands:
  - mkdir -p /home/ubuntu/mlflow

# Nodes get phenoray's dependencies, and each job brings its own code. Ray's own defaults would
# install a nightly build, and open the dashboard on every interface.
setup_commands:
  - pip install uv
  - cd ~/phenoray && uv pip install --system -r pyproject.toml -c constraints.txt ray==2.61.0
head_setup_commands:
  - pip install boto3
worker_setup_commands:
  - cd ~/phenoray && uv pip install --system -r pyproject.toml -c constraints.txt --extra gpu

head_start_ray_commands:
  - >-
    MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI= MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
    setsid --fork mlflow server --host 127.0.0.1 --port 5000 --workers 2
    --backend-store-uri sqlite:////home/ray/mlflow/mlflow.db
    --artifacts-destination $BUCKET/mlflow >> ~/mlflow/server.log 2>&1
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
