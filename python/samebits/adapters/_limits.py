from samebits._adapter import Call

# For a device whose free memory is not known.
DEFAULT_MOST_BYTES = 2**28


def require_room(call: Call, most_bytes: int) -> None:
    """Some cases read a slice of a tensor of terabytes, and a framework must make all of it."""
    extra = call.params.get("storage_offset", 0) * call.numpy_dtype.itemsize
    if call.storage_bytes + extra > most_bytes:
        raise NotImplementedError(f"their tensors take more than most_bytes={most_bytes}")
