"""Real exported networks, against PyTorch's own counter and against measured joules."""

import os
from pathlib import Path

import pytest

from scripts import energaizer
from scripts.sources import read_rows
from tests.support import needs
from tests.support.commands import cli
from wattprint_models.onnx.count_graph import count_model
from wattprint_models.onnx.graph_energy import estimate_graph
from wattprint_models.onnx.layers import GraphCount, Layer, Work, summed
from wattprint_models.onnx.reader import read_model
from wattprint_models.profiles.registry import find_profile

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="module")
def torch():
    needs.library("torch")
    import torch

    torch.set_num_threads(1)
    return torch


@pytest.fixture(scope="module")
def transformers(torch):
    needs.library("transformers")
    import transformers

    return transformers


def export(torch, network, example, path, axes=("batch",)):
    class First(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, x):
            return self.network(x)[0]

    options = {"input_names": ["x"], "dynamic_axes": {"x": dict(enumerate(axes))}}
    torch.onnx.export(First().eval(), (example,), path, dynamo=False, opset_version=17, **options)
    return path


def torch_macs(torch, network, example):
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network.eval()(example)
    return counter.get_total_flops() / 2


def our_macs(path, *options):
    result = cli("estimate", "graph", path, "--profile", "A100", "--json", *options).json()
    assert result["uncosted"] == []
    return result["inputs"]["macs"]


def test_resnet_18(torch, transformers, tmp_path):
    config = transformers.ResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=1000
    )
    network, images = transformers.ResNetForImageClassification(config), torch.ones(2, 3, 224, 224)
    assert network.num_parameters() == 11_689_512
    path = export(torch, network, images[:1], tmp_path / "resnet18.onnx")
    assert our_macs(path, "--batch", 2) == torch_macs(torch, network, images) == 2 * 1_814_073_344


@pytest.mark.parametrize("file", ["onnx/model.onnx", "onnx/model_quantized.onnx"])
def test_all_minilm_l6_v2(torch, transformers, file):
    from huggingface_hub import hf_hub_download

    config = transformers.AutoConfig.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2", attn_implementation="eager"
    )
    network = transformers.BertModel(config, add_pooling_layer=False)
    expected = torch_macs(torch, network, torch.ones(3, 128, dtype=torch.long))
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", file)
    assert our_macs(path, "--shape", "input_ids=3x128") == expected == 3 * 1_434_451_968


def test_a_node_costs_the_same_in_all_minilm_and_its_quantised_twin(transformers):
    from huggingface_hub import hf_hub_download

    def softmax_j(file):
        model = read_model(Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", file)))
        graph = estimate_graph(count_model(model, {"input_ids": [32, 128]}), find_profile("A100"))
        return graph.energy(dict(graph.by_operation())["Softmax"]).energy_j

    assert softmax_j("onnx/model_quantized.onnx") == pytest.approx(softmax_j("onnx/model.onnx"))


def measured(device, model, dtype):
    rows = read_rows(needs.shared(f"gpu/energaizer/models-{device.lower()}.csv"))
    return [row for row in rows if (row["model"], row["dtype"]) == (model, dtype)]


def scores(device, rows, count_of):
    """The error over the rows, and how many of them their intervals cover."""
    results = [estimate_graph(count_of(row), find_profile(device)).result for row in rows]
    pairs = list(zip(results, (float(row["energy_j"]) for row in rows), strict=True))
    error = sum(abs(result.energy_j - j) for result, j in pairs) / sum(j for _, j in pairs)
    covered = sum(result.low_j <= j <= result.high_j for result, j in pairs)
    print(f"{device} {rows[0]['model']} {rows[0]['dtype']}: {error:.1%}, {covered} of {len(rows)}")
    return error, covered


def count_row(model, row):
    shapes = {"sequence": [int(row["sequence"])]} if row["sequence"] else {}
    return count_model(model, shapes, int(row["batch"]), {"bf16": "bfloat16"}.get(row["dtype"]))


def test_exported_bert_large_gives_its_measured_energy(torch, transformers, tmp_path):
    """Its 24 blocks are alike, so exports with one and two stand for a file of 1.3 GB."""
    models = []
    for blocks in (1, 2):
        sizes = {"hidden_size": 1024, "num_attention_heads": 16, "intermediate_size": 4096}
        config = transformers.BertConfig(
            vocab_size=100, num_hidden_layers=blocks, attn_implementation="eager", **sizes
        )
        network, ids = transformers.BertModel(config), torch.ones(2, 8, dtype=torch.long)
        path = export(torch, network, ids, tmp_path / "bert.onnx", ("batch", "sequence"))
        models.append(read_model(path))

    def count_of(row):
        one, two = (count_row(model, row) for model in models)
        layers = []
        for formats in {(layer.precision, layer.element_format) for layer in two.layers}:
            first, second = (
                summed(n.work for n in count.layers if (n.precision, n.element_format) == formats)
                for count in (one, two)
            )
            work = Work(*(a + 23 * (b - a) for a, b in zip(first, second, strict=True)))
            layers.append(Layer("all", "BERT", "costed", work, None, formats[0], None, formats[1]))
        return GraphCount(tuple(layers), {}, ())

    for device in ("A100", "H100"):
        assert scores(device, measured(device, "bert-large", "bf16"), count_of)[0] < 0.08
    error, covered = scores("A100", measured("A100", "bert-large", "fp32"), count_of)
    assert error < 0.25
    assert covered >= 11


@pytest.mark.parametrize("name", ["mobilevit-small", "resnet101"])
def test_exported_vision_networks_match_their_completed_lists(torch, transformers, name, tmp_path):
    if name == "resnet101":
        network, side = (
            transformers.ResNetModel(transformers.ResNetConfig(depths=[3, 4, 23, 3])),
            224,
        )
    else:
        network, side = transformers.MobileViTModel(transformers.MobileViTConfig()), 256
    model = read_model(export(torch, network, torch.ones(1, 3, side, side), tmp_path / "m.onnx"))
    listed = energaizer.work_by_config(needs.shared("gpu/energaizer/model-ops.csv"))
    expected = listed[f"{name}-bf16-b8"].macs
    assert count_model(model, batch=8).work.macs == pytest.approx(expected, rel=1e-3)
    # The exporter folds batch normalisation away, which the measured models ran.
    assert scores("A100", measured("A100", name, "bf16"), lambda r: count_row(model, r))[0] < 0.25
    error, covered = scores("A100", measured("A100", name, "fp32"), lambda r: count_row(model, r))
    assert error < 0.25
    assert covered == 4
