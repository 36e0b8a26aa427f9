import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from phenoray.errors import InputError
from phenoray.runtime.capacity import Capacity, Demand, Node, Share, gains_from_gpu
from programmes import small_programme

HEAD, GPU_NODE = Node(8), Node(8, gpus=1)
FILE = {
    "max_workers": 4,
    "head_node_type": "head",
    "available_node_types": {
        "head": {"resources": {"CPU": 8}},
        "gpu": {"resources": {"CPU": 8, "GPU": 1}, "max_workers": 4},
    },
}
ASLEEP, HALF_AWAKE = Capacity.of([HEAD], FILE), Capacity.of([HEAD, GPU_NODE, GPU_NODE], FILE)


def test_gpu_nodes_are_asked_for_before_any_is_up():
    assert ASLEEP.for_training(Demand(device="auto")) == Share(1, cores=8, gpus=1)
    assert ASLEEP.for_training(Demand(4, "gpu")) == Share(4, cores=8, gpus=1)
    assert ASLEEP.for_pieces(Demand(device="auto"), 10) == Share(4, cores=8, gpus=1)
    assert HALF_AWAKE.for_training(Demand(device="auto")).workers == 2
    assert len(HALF_AWAKE.nodes) == 5


def test_work_for_cores_starts_no_gpu_node():
    assert ASLEEP.for_pieces(Demand(), 100) == Share(8, cores=1, gpus=0)
    assert ASLEEP.for_pieces(Demand(), 3) == Share(3, cores=2, gpus=0)


def test_pieces_share_a_gpu_but_training_turns_to_cores():
    machine = Capacity([GPU_NODE])

    assert machine.for_pieces(Demand(2, "auto"), 5) == Share(2, cores=4, gpus=0.5)
    assert machine.for_training(Demand(2, "auto")) == Share(2, cores=4, gpus=0)


def test_work_goes_on_with_the_workers_that_are_left():
    left = Capacity([Node(1)], has_shrunk=True)

    assert left.for_training(Demand(2)) == left.for_pieces(Demand(2), 5) == Share(1, 1, 0)


@pytest.mark.parametrize(
    ("capacity", "demand", "reason"),
    [
        (Capacity([HEAD]), Demand(device="gpu"), "Ray has none, and none can come"),
        (Capacity([HEAD, HEAD]), Demand(17), "needs as many cores, but Ray has 16"),
        (Capacity([Node(0)]), Demand(), "Ray has 0"),
        (ASLEEP, Demand(5, "gpu"), "needs as many GPUs, but Ray can have at most 4"),
    ],
)
def test_what_can_never_be_met_is_refused(capacity, demand, reason):
    with pytest.raises(InputError, match=reason):
        capacity.for_training(demand)


nodes = st.lists(st.builds(Node, st.integers(0, 12), st.integers(0, 4)), max_size=4)
demands = st.builds(Demand, st.none() | st.integers(1, 30), st.sampled_from(["auto", "cpu", "gpu"]))


@given(nodes, nodes, demands, st.none() | st.integers(1, 30))
def test_a_share_that_is_granted_fits(up, to_come, demand, pieces):
    capacity = Capacity(up, to_come)
    try:
        share = capacity.for_pieces(demand, pieces) if pieces else capacity.for_training(demand)
    except InputError:
        assume(False)

    assert share.workers * share.cores <= sum(node.cores for node in capacity.nodes)
    assert share.workers * share.gpus <= sum(node.gpus for node in capacity.nodes)
    assert share.room(capacity.nodes) >= share.workers >= 1


def test_only_models_that_gain_get_gpus():
    _, data = small_programme()

    assert gains_from_gpu(["mixed", "slow=bistage"], data)
    assert gains_from_gpu(["ensemble"], data)
    assert not gains_from_gpu(["mixed", "bicluster"], data)
