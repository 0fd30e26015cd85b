"""Find the device that PyTorch is to run on."""

import re
from typing import Any

from wordvane.errors import WordvaneError, import_extra
from wordvane.options import spelled


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", name):
        raise WordvaneError(f"{spelled('device')} must be cpu, cuda or a numbered card such as cuda:1, not {name!r}.")


def torch_device(name: str) -> Any:
    """The device, or an error that says why it cannot be used."""
    check_device_name(name)
    torch = import_extra("torch", "torch")
    device = torch.device(name)
    if device.type == "cpu":
        return device
    if (device.index or 0) >= (cards := torch.cuda.device_count()):
        cause = f"PyTorch finds {cards} NVIDIA cards" if torch.version.cuda else "this PyTorch is built without CUDA"
        raise WordvaneError(f"{spelled('device')} is {name}, but {cause}. Leave it out to train on the processor.")
    try:
        torch.cuda.mem_get_info(device)  # the first call that needs the driver, and the card to be free
    except RuntimeError as error:
        raise WordvaneError(
            f"PyTorch cannot use {name}: {str(error).splitlines()[0]} (It needs a driver as new as its CUDA, and a "
            f"card with room.) Leave out {spelled('device')} to use the processor."
        ) from error
    return device
