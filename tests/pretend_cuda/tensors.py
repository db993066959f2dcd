"""Tensors that say they are on a GPU, and the rules that a GPU would hold them to."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.pretend_cuda.counts import FREE, HIDDEN_WAITS, INDEXING, WAITING, Counts, caller

aten = torch.ops.aten
CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")


class OnGpu(torch.Tensor):
    """Its values are in `host`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, host):
        self = torch.Tensor._make_wrapper_subclass(
            cls, host.shape, host.stride(), host.storage_offset(), dtype=host.dtype, device=CUDA
        )
        self.host = host
        return self

    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), options=None):
        raise RuntimeError(f"{function} on a pretend GPU's tensor, outside pretend_cuda()")

    def __repr__(self):
        return f"OnGpu({self.host!r})"

    def tolist(self):
        return self.cpu().tolist()

    def numpy(self, *, force=False):
        if not force:
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        return self.detach().cpu().numpy()


class Device(TorchDispatchMode):
    """Runs each operation on the CPU, after checking and counting it."""

    def __init__(self, memory):
        super().__init__()
        self.total_memory = self.free_memory = memory
        self.generator = torch.Generator()
        self.counts = Counts()
        self.is_counting = True
        self.may_wait = True
        self.skips_products = False
        """For counting at full size: large matrix products give a constant, at once."""

    def reset(self):
        self.counts = Counts()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options = dict(options or {})
        given = list(tensors_in([arguments, list(options.values())]))
        is_from_gpu = any(isinstance(tensor, OnGpu) for tensor in given)
        target = options.get("device")
        is_to_gpu = target.type == "cuda" if target else is_from_gpu
        if not is_from_gpu and not is_to_gpu:
            return function(*arguments, **options)
        if is_from_gpu:
            check(function, arguments, given)
        if target:
            options["device"] = CPU
        on_host = {name: map_tensors(host_of, value) for name, value in options.items()}
        result = self._compute(function, map_tensors(host_of, arguments), on_host)
        if self.is_counting:
            self._count(function, arguments, options, result, is_from_gpu, is_to_gpu)
        if function._schema.is_mutable:
            owners = {id(host_of(tensor)): tensor for tensor in given}
            return map_tensors(lambda host: updated(owners.get(id(host)), host), result)
        return map_tensors(OnGpu, result) if is_to_gpu else result

    def _compute(self, function, arguments, options):
        operation = function.overloadpacket
        if torch.Tag.nondeterministic_seeded in function.tags:
            return self._draw(function, arguments, options)
        # Only CUDA has a softmax that reads half precision and writes float32.
        if operation in (aten._softmax, aten._log_softmax) and arguments[2]:
            return function(arguments[0].float(), arguments[1], False)
        if operation in (aten._softmax_backward_data, aten._log_softmax_backward_data):
            return function(*arguments[:3], arguments[0].dtype).to(arguments[3])
        if self.skips_products and operation in (aten.mm, aten.addmm, aten.addmm_, aten.bmm):
            left, right = arguments[-2:]
            if left.numel() * right.shape[-1] > 1e6 and "out" not in options:
                if operation is aten.addmm_:
                    return arguments[0]
                return right.new_full((*left.shape[:-1], right.shape[-1]), 1e-3)
        return function(*arguments, **options)

    def _draw(self, function, arguments, options):
        """From the device's own generator. Not every random operation can be handed one."""
        if options.get("generator"):
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        hosts = torch.get_rng_state()
        torch.set_rng_state(self.generator.get_state())
        try:
            return function(*arguments, **options)
        finally:
            self.generator.set_state(torch.get_rng_state())
            torch.set_rng_state(hosts)

    def _count(self, function, arguments, options, result, is_from_gpu, is_to_gpu):
        operation = function.overloadpacket
        if operation is aten.copy_:
            is_to_gpu, is_from_gpu = (isinstance(tensor, OnGpu) for tensor in arguments[:2])
        if operation in (aten.copy_, aten._to_copy) and is_from_gpu != is_to_gpu:
            if is_to_gpu:
                self.counts.uploads[caller()] += 1
            else:
                self.wait()
            return
        if operation in INDEXING:
            for index in tensors_in(arguments[1]):
                if not isinstance(index, OnGpu):
                    self.counts.uploads[caller()] += 1
                elif index.dtype == torch.bool:
                    self.wait()
        if operation in WAITING or (
            function is aten.repeat_interleave.Tensor and options.get("output_size") is None
        ):
            self.wait()
        outputs = list(tensors_in(result))
        is_empty = outputs and not any(output.numel() for output in outputs)
        if not (function.is_view or operation in FREE or is_empty):
            self.counts.launch(operation.__name__)

    def wait(self, times=1):
        if not self.may_wait:
            raise RuntimeError(f"called a synchronizing CUDA operation at {caller()}")
        self.counts.waits[caller()] += times


def check(function, arguments, given):
    """Raise what CUDA would."""
    operation = function.overloadpacket
    if function.namespace == "mkldnn":
        raise RuntimeError(f"{function} has no CUDA kernel")
    if function is aten.bmm.default and arguments[0].shape[2] == 1:
        raise RuntimeError(
            f"torch sends this bmm of inner size 1 to Triton, which needs a C compiler: {caller()}"
        )
    if operation is aten._fused_adam_:
        for group in zip(*arguments[:4], strict=True):
            if len({(tensor.dtype, layout(tensor)) for tensor in group}) > 1:
                raise RuntimeError("fused Adam: a parameter and its gradient differ in layout")
    if operation in (aten.copy_, aten._to_copy):
        return
    # The host may give scalars, and indices into a tensor on the GPU.
    on_host = [tensor for tensor in given if not isinstance(tensor, OnGpu)]
    is_indexed = operation in INDEXING and isinstance(arguments[0], OnGpu)
    indices = {id(index) for index in arguments[1]} if is_indexed else ()
    is_written = function._schema.is_mutable and any(each is arguments[0] for each in on_host)
    if is_written or any(tensor.dim() and id(tensor) not in indices for tensor in on_host):
        raise RuntimeError(
            f"Expected all tensors to be on the same device: {function} at {caller()}"
        )


def layout(tensor):
    return tuple(
        stride for stride, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1
    )


def updated(owner, host):
    """The tensor that an operation wrote to, in the shape that the operation left it in."""
    if owner is None:
        return OnGpu(host)
    if isinstance(owner, OnGpu) and (owner.shape, owner.stride()) != (host.shape, host.stride()):
        with no_dispatch():
            torch._C._set_meta_in_tls_dispatch_include(True)
            try:
                owner.data = OnGpu(host)
            finally:
                torch._C._set_meta_in_tls_dispatch_include(False)
    return owner


class PythonCalls(TorchFunctionMode):
    """What does not pass through the dispatcher: tensors made from lists, and cuDNN's LSTM."""

    def __init__(self, device):
        super().__init__()
        self.device = device

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = options or {}
        if function in (torch.tensor, torch.as_tensor):
            is_data = not isinstance(arguments[0], torch.Tensor)
            if is_data and torch.device(options.get("device") or CPU).type == "cuda":
                return function(*arguments, **{**options, "device": CPU}).to(CUDA)
        elif arguments and isinstance(first := arguments[0], OnGpu):
            if function is torch.Tensor.new_tensor:
                return torch.tensor(arguments[1], dtype=options.get("dtype", first.dtype)).to(CUDA)
            if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
                arguments = first, with_lists_as_tensors(arguments[1]), *arguments[2:]
            if function is torch.lstm:
                return self._lstm(arguments)
            if waits := HIDDEN_WAITS.get(function):
                result = function(*arguments, **options)
                if result.requires_grad:
                    result.register_hook(lambda _: self.device.wait(waits))
                return result
        return function(*arguments, **options)

    def _lstm(self, arguments):
        """Counted as two launches for each step of each pass, which is an assumption."""
        if not all(isinstance(tensor, OnGpu) for tensor in tensors_in(arguments)):
            raise RuntimeError("Input and parameter tensors are not at the same device")
        device = self.device
        inputs, _, _, _, layers, _, is_training, is_bidirectional, is_batch_first = arguments
        launches = 2 * inputs.shape[is_batch_first] * layers * (1 + is_bidirectional)

        def moved(tensor, target):
            device.is_counting = False
            tensor = tensor.to(target)
            device.is_counting = True
            if tensor.grad_fn:
                tensor.grad_fn.register_prehook(lambda *_: setattr(device, "is_counting", False))
                tensor.grad_fn.register_hook(lambda *_: setattr(device, "is_counting", True))
            return tensor

        def going_back(_):
            if not is_training:
                raise RuntimeError("cudnn RNN backward can only be called in training mode")
            device.counts.launch("cudnn_rnn", launches)

        outputs = torch.lstm(*map_tensors(lambda tensor: moved(tensor, CPU), arguments))
        outputs = map_tensors(lambda tensor: moved(tensor, CUDA), outputs)
        device.counts.launch("cudnn_rnn", launches)
        if outputs[0].requires_grad:
            outputs[0].register_hook(going_back)
        return outputs


def with_lists_as_tensors(index):
    if isinstance(index, tuple):
        return tuple(map(with_lists_as_tensors, index))
    return torch.tensor(index) if isinstance(index, list) else index


def host_of(tensor):
    return tensor.host if isinstance(tensor, OnGpu) else tensor


# torch's own pytree functions would take most of a test's time.
def tensors_in(value):
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item)


def map_tensors(change, value):
    if isinstance(value, torch.Tensor):
        return change(value)
    if isinstance(value, list | tuple):
        return type(value)([map_tensors(change, item) for item in value])
    return value
