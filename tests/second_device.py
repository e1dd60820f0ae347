"""Stand-ins for GPUs. They compute on the CPU, and refuse what the real ones refuse.

Every torch call passes through `SecondDevice`. A tensor's storage is marked with the device that it
claims to be on, so that views share the mark.
"""

from contextlib import contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
# Each of these makes the host wait for the device.
READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "nonzero", "unique"}
TEMPLATED = {"type_as", "_has_compatible_shallow_copy_type", "copy_", "__set__"}


def device_of(tensor):
    return getattr(tensor.untyped_storage(), "claimed", CPU)


class SecondDevice(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.reads = 0
        self.used = set()  # the devices that have computed
        self.most_bytes = float("inf")  # of one new tensor
        self.refusals = 0
        self.cudnn_attention = False  # whether a call could have gone to it

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, dict(kwargs or {})
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("to", "cpu"):
            return self._move(*args, *[CPU] * (name == "cpu"), **kwargs)
        if name in ("_parse_to", "device"):
            return function(*args, **kwargs)
        device = self._common_device(name, args, kwargs)
        if kwargs.get("device") is not None and torch.device(kwargs["device"]).type != "meta":
            device, kwargs["device"] = _indexed(torch.device(kwargs["device"])), CPU
            if name == "as_tensor":
                return self._move(function(*args, **kwargs), device)
        if device == CPU:
            return function(*args, **kwargs)
        if name in ("numpy", "__array__"):
            raise TypeError(f"can't convert {device} device type tensor to numpy")
        self.reads += name in READS
        if name == "scaled_dot_product_attention":
            self.cudnn_attention |= torch.backends.cuda.cudnn_sdp_enabled()
        return self._claim(function(*args, **kwargs), device)

    def _attribute(self, getter, tensor):
        name, device = getter.__self__.__name__, device_of(tensor)
        if device != CPU and name in ("device", "is_cpu", "is_cuda", "is_mps"):
            return device if name == "device" else name == f"is_{device.type}"
        value = getter(tensor)
        return self._claim(value, device) if name == "grad" and device != CPU else value

    def _move(self, tensor, *args, copy=False, **kwargs):
        if args and isinstance(args[0], Tensor):
            args = (device_of(args[0]), args[0].dtype)
        wanted, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        source = device_of(tensor)
        target = source if wanted is None else _indexed(wanted)
        self.reads += source != CPU and target == CPU
        moved = tensor.to(dtype or tensor.dtype, copy=copy or source != target)
        return moved if target == CPU else self._claim(moved, target)

    def _common_device(self, name, args, kwargs):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        tensors = [tensor for tensor in tensors if tensor.layout == torch.strided]
        if name in TEMPLATED:
            return device_of(tensors[0]) if name == "copy_" else CPU
        if name in ("__getitem__", "__setitem__"):
            indices = [leaf for leaf in tree_leaves(args[1]) if isinstance(leaf, Tensor)]
            self.reads += any(index.dtype == torch.bool for index in indices)
            # Indices may be on the host, and a slice is assigned by copying from any device.
            tensors = [args[0], *(index for index in indices if device_of(index) != CPU)]
            if name == "__setitem__" and isinstance(args[2], Tensor):
                self.reads += device_of(args[0]) == CPU != device_of(args[2])
                tensors += [args[2]] * bool(indices)
        devices = {device_of(each) for each in tensors if each.dim() or device_of(each) != CPU}
        if len(devices) > 1:
            raise RuntimeError(f"{name}: expected all tensors on one device, but found {devices}")
        return devices.pop() if devices else CPU

    def _claim(self, result, device):
        for tensor in tree_leaves(result):
            if isinstance(tensor, Tensor) and device_of(tensor) == CPU:
                if device.type == "mps" and tensor.dtype == torch.float64:
                    raise TypeError("MPS doesn't support float64")
                if tensor.nbytes > self.most_bytes:
                    self.refusals += 1
                    raise torch.OutOfMemoryError(f"{device} out of memory")
                tensor.untyped_storage().claimed = device
                self.used.add(str(device))
        return result


def _indexed(device):
    return device if device.type == "cpu" else torch.device(device.type, device.index or 0)


@contextmanager
def pretending(kind, cards=1):
    """While it lasts, this machine has that many cards of a `kind`: cuda or mps."""
    with (
        mock.patch("answerlens.engine.loading.choose_device", return_value=kind),
        mock.patch("torch.cuda.device_count", return_value=cards * (kind == "cuda")),
        mock.patch("torch.cuda.is_bf16_supported", return_value=True),
        SecondDevice() as device,
    ):
        yield device
