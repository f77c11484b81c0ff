"""Running a transformers image-text-to-text model in this process."""

import threading
from typing import Any

import torch
import transformers

from wetread.model.writing.base import WriterError
from wetread.outside.prompting import WriterRequest
from wetread.outside.specs import TransformersWriter
from wetread.outside.torch_models import torch_device


class LocalModel:
    """Writes greedily, one study at a time."""

    def __init__(self, spec: TransformersWriter, device: str) -> None:
        self._spec, self._device, self._lock = spec, device, threading.Lock()
        settings = {**spec.processor, "trust_remote_code": False}
        self._processor = transformers.AutoProcessor.from_pretrained(spec.name, **settings)
        target = torch_device(device)
        # Most CPUs only emulate half precision.
        network = transformers.AutoModelForImageTextToText.from_pretrained(
            spec.name, trust_remote_code=False, dtype="auto" if target.type == "cuda" else torch.float32
        )
        self._network = network.to(target).eval()

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalModel, (self._spec, self._device)

    def __call__(self, request: WriterRequest) -> str:
        images = [{"type": "image", "image": image.convert("RGB")} for image in request.images]
        messages = [{"role": "user", "content": [*images, {"type": "text", "text": request.prompt}]}]
        with self._lock, torch.inference_mode():
            inputs = self._processor.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
            ).to(self._network.device, self._network.dtype)
            # One token more than is allowed tells a reply that was cut off from one that just fits.
            tokens = self._network.generate(**inputs, max_new_tokens=self._spec.max_tokens + 1, do_sample=False)
            reply = tokens[0, inputs["input_ids"].shape[1] :]
            if len(reply) > self._spec.max_tokens:
                raise WriterError("its reply was cut off at max_tokens")
            return str(self._processor.decode(reply, skip_special_tokens=True))
