# An autoscaling Ray cluster on AWS: a CPU head, and GPU workers that scale from zero.
# It is checked against Ray's schema, but has not been launched on a cloud. See docs/running.md.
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
          - CidrIp: 172.31.0.0/16 # your VPC's range

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-gpu
  head_image: rayproject/ray:2.61.0-py311-cpu
  container_name: phenoray

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m6i.2xlarge
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: g6.2xlarge
      BlockDeviceMappings: *disk

# Make the token first, with `ray get-auth-token --generate`.
file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token
  ~/phenoray/platform: platform
  ~/phenoray/experiments: experiments
  ~/phenoray/pyproject.toml: pyproject.toml
  ~/phenoray/constraints.txt: constraints.txt
  ~/phenoray/README.md: README.md

# Ray's own defaults would install a nightly build, and open the dashboard on every interface.
setup_commands:
  - pip install --constraint ~/phenoray/constraints.txt ray==2.61.0 ~/phenoray
head_setup_commands:
  - pip install boto3
worker_setup_commands:
  - pip install --constraint ~/phenoray/constraints.txt "$HOME/phenoray[gpu]"

head_start_ray_commands:
  - ray stop
  - >-
    RAY_USAGE_STATS_REPORT_URL=disabled:// ray start --head --port=6379
    --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
