"""A Ray head with its dashboard, on loopback. Each line of input replaces its second node: with
one that has that many GPUs, or with `none`. Each line of output is the ids of the nodes."""

import sys

from ray.cluster_utils import Cluster

dashboard_port, agent_port = map(int, sys.argv[1:])
LOOPBACK = {"node_ip_address": "127.0.0.1", "num_cpus": 1}
cluster = Cluster(
    initialize_head=True,
    head_node_args=LOOPBACK
    | {
        "include_dashboard": True,
        "dashboard_host": "127.0.0.1",
        "dashboard_port": dashboard_port,
        "dashboard_agent_listen_port": agent_port,
    },
)
for line in sys.stdin:
    for node in list(cluster.worker_nodes):
        cluster.remove_node(node, allow_graceful=False)
    if line.strip() != "none":
        cluster.add_node(wait=False, num_gpus=int(line), **LOOPBACK)
    print("nodes:", *(node.node_id for node in cluster.list_all_nodes()), flush=True)
cluster.shutdown()
