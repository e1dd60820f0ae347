"""What quantized checkpoints need in order to load, on today's stack and on the paper's.

transformers 5 loads GPTQ and AWQ through gptqmodel, and transformers 4 through auto-gptq and
autoawq. On every device their plain torch layers are used, which unpack the weights and multiply.
The fused kernels are less exact, need a compiler or one particular build of torch, and gain little
on passes of thousands of tokens.
"""

import os
import shlex
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from answerlens.errors import InputError

OWN_LIBRARIES = ("bitsandbytes", "compressed-tensors")  # each is a method, its library and an extra
TODAYS_LIBRARIES = {
    "gptq": ("gptqmodel", "optimum", "accelerate"),
    "awq": ("gptqmodel", "accelerate"),
}
PAPERS_LIBRARIES = {
    "gptq": ("auto-gptq", "optimum", "accelerate"),
    "awq": ("autoawq", "accelerate"),
}
# The `quantized` extra, by name. gptqmodel asks for a `packaging` that Snakemake rules out, though
# Snakemake runs with it. Asked for these alone, pip leaves Snakemake's wishes out of it.
INSTALL = "pip install --no-warn-conflicts accelerate==1.16.0 gptqmodel==7.7.0 optimum==2.3.1"


def require_library(config: Mapping[str, Any], quantize: str | None = None) -> None:
    """Raise InputError unless the checkpoint with this config.json can be loaded here, under this
    `quantize` setting."""
    method = _method(config, quantize)
    papers_stack = _on_papers_stack()
    if method in OWN_LIBRARIES:
        if papers_stack:
            raise InputError(f"A {method} model needs transformers 5. Use `make install`'s stack.")
        if not _installed(method):
            raise InputError(
                f"This model needs {method}, which is not installed. "
                f"Run `{shlex.quote(sys.executable)} -m pip install {method}`."
            )
        return
    libraries = PAPERS_LIBRARIES if papers_stack else TODAYS_LIBRARIES
    missing = [name for name in libraries[method] if not _installed(name)] if method else []
    if not (method and missing):
        return
    message = (
        f"This checkpoint is quantized with {method.upper()}, and needs what is not installed: "
        f"{', '.join(missing)}. Run `{shlex.quote(sys.executable)} -m {INSTALL}`."
    )
    if papers_stack:
        message += " That brings transformers 5. To stay with 4, run `make install-paper`."
    raise InputError(message)


def loading_options(
    config: Mapping[str, Any], device: str, quantize: str | None = None
) -> dict[str, Any]:
    """Further arguments of `from_pretrained`, which put a quantized model straight on `device`.

    Call it before loading, as it also sets the libraries up. The precision is the caller's choice.
    """
    method = _method(config, quantize)
    if method is None:
        return {}
    require_library(config, quantize)
    # transformers takes only the back end from the configuration below, as we want, and warns.
    warnings.filterwarnings("ignore", message="You passed `quantization_config`")
    if method in OWN_LIBRARIES:
        backend = _bitsandbytes(quantize) if method == "bitsandbytes" else _compressed(config)
    else:
        backend = _papers_backend(method) if _on_papers_stack() else _todays_backend(method)
    # Even None would take the place of the checkpoint's own.
    return {"device_map": {"": device}} | ({"quantization_config": backend} if backend else {})


def finish_loading(model: Any, dtype: Any) -> None:
    """Leaves only the weights quantized, and not the layers' inputs as well."""
    from answerlens.engine.bitsandbytes_layers import quantize_only_weights

    if getattr(model, "quantization_method", None) == "bitsandbytes":
        quantize_only_weights(model, dtype)
    if hasattr(model, "ct_decompress_hook"):  # which would unpack it in its first pass
        from compressed_tensors.offload.dispatch import remove_dispatch
        from compressed_tensors.quantization import disable_quantization

        model.hf_quantizer.compressor.decompress_model(model)
        remove_dispatch(model, onload_tensors=True).apply(disable_quantization)


def library_of(model: Any, config: Mapping[str, Any], quantize: str | None) -> str:
    """The package, and its version, that read a loaded model's quantized weights; or `none`."""
    if (method := _method(config, quantize)) in OWN_LIBRARIES:
        return f"{method} {version(method)}"
    layers = {type(layer) for layer in model.modules() if hasattr(layer, "qweight")}
    packages = {layer.__module__.partition(".")[0] for layer in layers} - {"peft"}
    named = (f"{name} {sys.modules[name].__version__}" for name in sorted(packages))
    return ", ".join(named) or "none"


def _bitsandbytes(quantize: str | None) -> Any:
    from transformers import BitsAndBytesConfig

    from answerlens.engine.bitsandbytes_layers import import_bitsandbytes

    import_bitsandbytes()
    return quantize and BitsAndBytesConfig(
        load_in_4bit=quantize == "4bit", load_in_8bit=quantize == "8bit", bnb_4bit_quant_type="nf4"
    )


def _compressed(config: Mapping[str, Any]) -> Any:
    """Unpacking while loading gives plain layers, but knows only one scheme for them all."""
    from transformers import CompressedTensorsConfig

    schemes = _quantization(config).get("config_groups") or {}
    return CompressedTensorsConfig(dequantize=len(schemes) <= 1)


def _todays_backend(method: str) -> Any:
    # gptqmodel would compile its unpacking on first use, which takes long and needs a compiler.
    os.environ.setdefault("TORCHDYNAMO_DISABLE", "1")
    os.environ.setdefault("GPTQ_TORCH_TRITON_DEQUANT", "0")
    import transformers

    if method == "gptq":
        return transformers.GPTQConfig(bits=4, backend="torch")

    from gptqmodel.nn_modules.qlinear import torch_awq

    _keep_float32(torch_awq.AwqTorchLinear, torch_awq.dequantize_gemm)
    return transformers.AwqConfig.from_dict({"backend": "torch_awq"})


def _papers_backend(method: str) -> Any:
    import transformers

    if method == "gptq":
        return transformers.GPTQConfig(bits=4, use_exllama=False)

    from awq.modules.linear import gemm, gemm_ipex
    from awq.utils.packing_utils import dequantize_gemm

    # autoawq takes Triton whenever it imports, even for tensors on a CPU.
    gemm.TRITON_AVAILABLE = False
    gemm.user_has_been_warned = True
    # Its layer casts the input to float16, but leaves the weights in the model's precision.
    gemm.dequantize_gemm = lambda *packed: dequantize_gemm(*packed).half()
    _keep_float32(gemm.WQLinear_GEMM, dequantize_gemm)
    # transformers 4 lets AWQ onto a CPU only as "ipex", for an extension that has no build for this
    # torch. That version reads GEMM's layout, so the GEMM layer stands in for it, on any device.
    gemm_ipex.WQLinear_IPEX = gemm.WQLinear_GEMM
    gemm_ipex.ipex_post_init = lambda model: model
    return transformers.AwqConfig(version="ipex")


@cache  # so that a class is changed once
def _keep_float32(layer_class: Any, unpack: Callable[..., Any]) -> None:
    """Both libraries' AWQ layers multiply in float16 even in a float32 model. That fails the proof
    of a deep model, and is over 30 times slower on a CPU that lacks float16 arithmetic."""
    import torch

    own_forward = layer_class.forward

    def forward(layer: Any, x: torch.Tensor) -> torch.Tensor:
        if x.dtype != torch.float32:
            return own_forward(layer, x)
        weight = unpack(layer.qweight, layer.qzeros, layer.scales, 4, layer.group_size)
        product = x @ weight.float()
        return product if layer.bias is None else product + layer.bias

    layer_class.forward = forward


def _quantization(config: Mapping[str, Any]) -> Mapping[str, Any]:
    text = config.get("text_config") or {}
    return config.get("quantization_config") or text.get("quantization_config") or {}


def _method(config: Mapping[str, Any], quantize: str | None) -> str | None:
    if not (quantization := _quantization(config)):
        return quantize and "bitsandbytes"
    if quantize:
        raise InputError("This checkpoint is quantized already. Load it without `quantize`.")
    method = str(quantization.get("quant_method", "an unnamed method")).lower()
    layout = str(quantization.get("version") or quantization.get("format") or "gemm").lower()
    if method == "awq" and layout != "gemm":
        method = f"awq in the {layout} layout"
    if method == "compressed-tensors" and quantization.get("transform_config"):
        method += " and rotations"  # which transformers would leave out
    if method not in (*TODAYS_LIBRARIES, *OWN_LIBRARIES):
        raise InputError(
            f"This checkpoint is quantized with {method}, which answerlens does not load. Use an "
            "unquantized one, or bitsandbytes, compressed-tensors, GPTQ, or AWQ in the GEMM layout."
        )
    return method


def _on_papers_stack() -> bool:
    return version("transformers").startswith("4.")


def _installed(distribution: str) -> bool:
    try:
        version(distribution)
    except PackageNotFoundError:
        return False
    return True
