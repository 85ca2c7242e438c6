"""PyTorch modules and their state dicts. Tests of modules are skipped without PyTorch."""

import json
import warnings

import numpy as np
import pytest

import separability as sep
from tests.cli.running import run

XOR, LABELS = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def nn(torch):
    torch.manual_seed(0)
    return torch.nn


def test_a_network_computes_what_its_module_does(torch, nn):
    class Initialised(nn.Linear):
        def reset_parameters(self):
            nn.init.orthogonal_(self.weight)
            nn.init.normal_(self.bias)

    shared, relu = nn.Linear(3, 3), nn.ReLU()
    orthogonal = nn.utils.parametrizations.orthogonal(nn.Linear(3, 3))
    modules = [
        nn.Linear(3, 2),
        nn.Sequential(nn.Flatten(), nn.Linear(3, 5, bias=False), nn.Dropout(), nn.GELU()),
        nn.Sequential(shared, relu, shared, relu, nn.Sequential(shared, nn.Identity()), nn.Tanh()),
        nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 4), nn.LeakyReLU(0.3), nn.Linear(4, 4)),
        nn.Sequential(nn.Tanh(), Initialised(3, 4), nn.ReLU(inplace=True), nn.Sigmoid()),
        nn.Sequential(orthogonal, nn.LeakyReLU(0.0)),
    ]
    X = torch.randn(20, 3, dtype=torch.float64)
    for module in modules:
        expected = module.double().eval()(X).detach().numpy()
        assert sep.Network.from_torch(module)(X.numpy()) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("kind", ["float16", "bfloat16", "float32"])
def test_weights_keep_their_exact_values(torch, nn, kind):
    module = nn.Sequential(nn.Linear(2, 30), nn.ReLU()).to(getattr(torch, kind))
    result = sep.verify(XOR, LABELS, network=module)
    assert np.array_equal(result.network.layers[0][0], module[0].weight.double().detach())
    assert result.verdict == "separable"
    sep.check(result.certificate(), XOR, LABELS)


def test_a_readout_is_kept_with_a_warning(nn):
    module = nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 1))
    with pytest.warns(UserWarning, match=r"linear readout.*module\[:-1\]"):
        assert sep.Network.from_torch(module).widths == (8, 1)
    with pytest.warns(UserWarning, match="linear readout"):
        sep.Network.from_torch(nn.Sequential(module, nn.Sigmoid()))
    assert sep.Network.from_torch(module[:-1]).widths == (8,)
    with pytest.warns(UserWarning, match="linear readout"):
        sep.sweep(XOR, LABELS, network=lambda *_: module, width=8, trials=1, jobs=1)


def test_only_a_module_with_gradients_gets_the_warning_about_held_out_rows(torch, nn):
    X, module = torch.randn(20, 2), nn.Sequential(nn.Linear(2, 8), nn.ReLU())
    settings = {"network": lambda *_: module, "width": 8, "trials": 1, "metrics": "held_out"}
    with warnings.catch_warnings(action="error"):
        sep.sweep(X, X[:, 0] > 0, jobs=1, **settings)
    module(X).sum().backward()
    with pytest.warns(UserWarning, match="gives trained networks"):
        sep.sweep(X, X[:, 0] > 0, jobs=1, **settings)


def test_whatever_could_be_misread_is_refused_by_name(torch, nn):
    class Residual(nn.Sequential):
        def forward(self, x):
            return x + super().forward(x)

    class Doubled(nn.Linear):
        def __call__(self, x):
            return 2 * super().__call__(x)

    class Noisy(nn.Linear):
        def __getattr__(self, name):
            stored = super().__getattr__(name)  # never initialised, so it could swallow any noise
            return torch.randn(2) if name == "bias" else stored

    thinned = nn.Linear(2, 2).eval()
    nn.utils.parametrize.register_parametrization(thinned, "weight", nn.Dropout())
    thinned.parametrizations.train()
    hooked, patched, borrowed = nn.Linear(2, 2), nn.Linear(2, 2), nn.Linear(2, 2)
    hooked.register_forward_hook(lambda module, inputs, output: -output)
    patched.forward, borrowed.forward = abs, nn.Linear(2, 2).forward
    flat = nn.Linear(2, 1)
    flat.weight = nn.Parameter(torch.ones(2))
    bare = nn.Linear(2, 2)
    del bare.bias
    refused = [
        (bare, "lacks its weight or its bias"),
        (None, "is None; remove it"),
        (flat, "weights that are not a matrix"),
        (Residual(nn.Linear(2, 2)), r"Residual at module\[1\] has a forward pass of its own"),
        (Doubled(2, 2), "Doubled .* of its own"),
        (patched, "of its own"),
        (borrowed, "of its own"),
        (hooked, "forward hook"),
        (nn.Sequential(nn.Conv1d(1, 1, 1)), r"Conv1d at module\[1\]\[0\] is none of"),
        (nn.BatchNorm1d(2).eval(), "BatchNorm1d"),
        (nn.ReLU6(), "ReLU6"),
        (nn.GELU("tanh"), "tanh approximation"),
        (nn.Dropout(), r"training mode.*eval\(\)"),
        (nn.utils.parametrizations.spectral_norm(nn.Linear(2, 2)), "training mode"),
        (thinned, "training mode"),
        (Noisy(2, 2), "change from call to call"),
        (nn.Flatten(0), "each row"),
        (nn.LazyLinear(2), "no weights yet"),
        (nn.Linear(2, 2, device="meta"), "meta device"),
        (nn.Sequential(nn.LeakyReLU(0.1), nn.LeakyReLU(0.2)), "differ in their slope"),
    ]
    for part, message in refused:
        with pytest.raises(sep.InputError, match=f"{message}.*pass the module's outputs"):
            sep.Network.from_torch(nn.Sequential(nn.Linear(2, 2), part))
    with (
        nn.modules.module.register_module_forward_hook(lambda *_: None),
        pytest.raises(sep.InputError, match="forward hook"),
    ):
        sep.Network.from_torch(nn.Linear(2, 2))


def test_something_else_is_no_module():
    with pytest.raises(sep.InputError, match="this dict is no PyTorch module"):
        sep.Network.from_torch({})


def saved(folder, tensors, metadata=()):
    header, content = {"__metadata__": {"format": "pt", **dict(metadata)}}, b""
    for name, values in tensors.items():
        data = np.asarray(values, "<f4").tobytes()
        offsets = [len(content), len(content) + len(data)]
        header[name] = {"dtype": "F32", "shape": np.shape(values), "data_offsets": offsets}
        content += data
    text, path = json.dumps(header).encode(), folder / "net.safetensors"
    path.write_bytes(len(text).to_bytes(8, "little") + text + content)
    return path


def test_safetensors_follow_their_numbers_and_shapes(tmp_path):
    first, second, last = [[1, 1], [1, 1]], [[1, 0], [0, 2]], [[1, -1]]
    tensors = {"a.weight": last, "fc10.weight": second, "fc2.weight": first, "fc2.bias": [0, -1]}
    path, layers = saved(tmp_path, tensors), [(first, [0, -1]), (second, [0, 0]), (last, [0])]
    connected = "stack of linear layers: 'fc2.weight' .2 neurons, relu. -> 'fc10.weight'"
    with pytest.warns(match=connected), pytest.warns(match="a ReLU was put after each, the last"):
        assert sep.load_network(path) == sep.Network(layers)
    with pytest.warns(match=connected):
        found = sep.verify(XOR, LABELS, network=path, activation="relu,leaky,linear", leak=0.5)
    assert found.network == sep.Network(layers, ["relu", "leaky", "linear"], leak=0.5)


@pytest.mark.filterwarnings("ignore:.*holds only weights")
@pytest.mark.parametrize("names", ["0 2.0 4 10.1.0", "0.fc 0.out 1.fc 2.fc", "in fc1 fc2 fc3"])
def test_square_layers_are_read_in_the_order_of_their_use(tmp_path, names):
    weights = [np.ones((3, 2)), *(np.full((3, 3), k) for k in range(3))]
    tensors = {f"{name}.weight": each for name, each in zip(names.split(), weights, strict=True)}
    found = sep.load_network(saved(tmp_path, tensors), activation="relu")
    assert found == sep.Network([(each, np.zeros(3)) for each in weights])


@pytest.mark.parametrize(
    ("widths", "doubt"),
    [
        ({"weight": 2}, None),
        ({"0.weight": 2, "3.weight": 2}, None),
        ({"fc1.weight": 3, "fc2.weight": 4}, None),
        ({"0.weight": 3, "1.weight": 4}, "no step between '0.weight' and '1.weight'"),
        ({"0.weight": 3, "1.0.weight": 3}, "residual connection"),
        ({"fc1.weight": 3, "fc2.weight": 2}, "residual connection"),
    ],
)
def test_the_stack_is_always_named_and_is_a_warning_only_if_in_doubt(tmp_path, widths, doubt):
    shapes = zip(widths.values(), [2, *widths.values()], strict=False)
    path = saved(tmp_path, dict(zip(widths, map(np.ones, shapes), strict=True)))
    (data := tmp_path / "xor.csv").write_text("a,b,label\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    answer = run(
        "verify", data, "--network", path, "--activation", ",".join(["relu"] * len(widths))
    )
    assert (answer.out + answer.err).count("this stack of linear layers") == 1
    assert doubt in answer.err if doubt else not answer.err


def test_an_activation_after_a_likely_readout_is_pointed_out(tmp_path):
    path = saved(tmp_path, {"0.weight": np.ones((3, 2)), "2.weight": np.ones((2, 3))})
    with pytest.warns(match="'2.weight', and tanh was put after that too"):
        sep.load_network(path, activation="tanh")
    with warnings.catch_warnings(action="error"):
        sep.load_network(path, activation="tanh,tanh")


def test_a_file_without_its_shared_layers_is_refused(tmp_path):
    path = saved(tmp_path, {"0.weight": np.eye(2)}, {"2.weight": "0.weight"})  # as by save_model
    with pytest.raises(sep.InputError, match=r"lacks '2\.weight', which the module shares"):
        sep.load_network(path, activation="relu")


def test_the_command_reads_safetensors(tmp_path):
    path = saved(tmp_path, {"0.weight": [[1, 1], [1, 1]], "0.bias": [0, -1]})
    (data := tmp_path / "xor.csv").write_text("a,b,label\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    for activation, verdict in ("relu", "separable"), ("linear", "inseparable"):
        answer = run("verify", data, "--network", path, "--activation", activation, "--json")
        assert answer.json["verdict"] == verdict
        assert f"'0.weight' (2 neurons, {activation})" in answer.json["notes"][-1]
    guessed = run("verify", data, "--network", path, "--json")
    assert "a ReLU was put after each" in guessed.json["warnings"][0]
    for command in ["verify"], ["probe", "--controls", 0, "--projections", 0]:
        assert run(*command, data, "--network", path).err.count("a ReLU was put after each") == 1


@pytest.mark.slow
def test_probe_says_what_it_assumed_of_the_network_the_labels_and_the_groups(tmp_path):
    path = saved(tmp_path, {"0.weight": np.ones((3, 2))})
    np.save(data := tmp_path / "X.npy", np.arange(16).reshape(8, 2))
    (labels := tmp_path / "y.txt").write_text("0\n1\n" * 4)
    (groups := tmp_path / "g.txt").write_text("0\n" + "0\n0\n1\n1\n2\n2\n3\n3\n")
    files = "--labels", labels, "--groups", groups, "--network", path, "--out", tmp_path / "out"
    answer = run("probe", data, *files, "--controls", 0, "--projections", 0)
    for text in answer.out, (tmp_path / "out" / "index.html").read_text():
        assert all(note in text for note in ("labels begin with 0", "pandas writes", "this stack"))


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"0.weight": (2, 2), "1.weight": (2,)}, "'1.weight', of shape .* no plain linear layer"),
        ({"0.bias": (2,), "0.weight_orig": (2, 2)}, "'0.weight_orig'"),
        ({f"{part}.{k}.weight": (1, 1) for part in "abcde" for k in range(30)}, "one order"),
        ({"0.weight": (2, 1, 3, 3)}, "no plain linear layer"),
        ({"encode.weight": (2, 2), "decode.weight": (2, 2)}, "do not give one order"),
        ({"0.weight": (3, 2), "2.weight": (2, 2)}, "do not give one order"),
        ({"fc1.weight": (3, 2), "mid.weight": (3, 3), "fc2.weight": (3, 3)}, "one order"),
        ({}, "no layers"),
    ],
)
def test_other_state_dicts_are_refused(tmp_path, shapes, message):
    path = saved(tmp_path, {name: np.ones(shape) for name, shape in shapes.items()})
    with pytest.raises(sep.InputError, match=f"net.safetensors: .*{message}"):
        sep.load_network(path, activation="relu")


def test_a_pickle_is_not_read(tmp_path):
    (tmp_path / "net.pt").write_bytes(b"\x80\x04N.")
    with pytest.raises(sep.InputError, match=r"never read.*save_file"):
        sep.load_network(tmp_path / "net.pt")
    with pytest.raises(sep.InputError, match="cannot be read"):
        sep.load_network(tmp_path / "missing.safetensors")
