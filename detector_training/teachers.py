"""Two large pretrained networks that label the training images: DETR (boxes) and SAM 2 (masks)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from transformers import (
    DetrForObjectDetection,
    Sam2Config,
    Sam2Model,
    Sam2VideoConfig,
    Sam2VideoModel,
    Sam2VideoProcessor,
)

from actrec_ros.data import Array

DETR = "facebook/detr-resnet-50"
SAM = "facebook/sam2.1-hiera-tiny"
_CATEGORIES = ("person", "chair", "couch", "bed")
_DETR_SIDE_PX = 480
_SAM_SIDE_PX = 448  # About the size of the clips, and a multiple of its attention windows.


class TeacherBox(NamedTuple):
    category: str
    score: float
    corners: Array  # (4,) left, top, right, bottom in pixels.


class Teachers:
    """All images are (h, w, 3) uint8 BGR, and all masks (h, w) bool."""

    def __init__(self) -> None:
        self._detr = self._load_network(DetrForObjectDetection, DETR)
        config = Sam2VideoConfig.from_pretrained(SAM)
        config.image_size = config.prompt_encoder_config.image_size = _SAM_SIDE_PX
        sizes = [[_SAM_SIDE_PX // stride] * 2 for stride in (4, 8, 16)]
        config.vision_config.backbone_feature_sizes = sizes
        config.memory_attention_rope_feat_sizes = sizes[-1]
        self._sam_video = self._load_network(Sam2VideoModel, SAM, config=config)
        image_config = Sam2Config(
            vision_config=config.vision_config,
            prompt_encoder_config=config.prompt_encoder_config.to_dict(),
        )
        self._sam = self._load_network(Sam2Model, SAM, config=image_config)
        self._video_processor = Sam2VideoProcessor.from_pretrained(
            SAM, size={"height": _SAM_SIDE_PX, "width": _SAM_SIDE_PX}
        )
        self._video_processor.target_size = _SAM_SIDE_PX

    def _load_network(self, network_type: Any, name: str, **options: Any) -> Any:
        network = network_type.from_pretrained(name, dtype=torch.float32, **options)
        return network.eval()

    def _normalize_image(self, image: Array, size: tuple[int, int]) -> torch.Tensor:
        pixels = torch.from_numpy(cv2.resize(image[..., ::-1], size)) / 255
        mean, std = pixels.new_tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        return ((pixels - mean) / std).permute(2, 0, 1)[None]

    @torch.inference_mode()
    def detect_objects(self, image: Array, min_score: float) -> list[TeacherBox]:
        height, width = image.shape[:2]
        scale = _DETR_SIDE_PX / max(height, width)
        size = round(width * scale), round(height * scale)
        outputs = self._detr(pixel_values=self._normalize_image(image, size))
        scores, labels = outputs.logits[0].softmax(-1)[:, :-1].max(-1)
        boxes = outputs.pred_boxes[0].numpy() * [width, height, width, height]
        corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
        names = [self._detr.config.id2label[label] for label in labels.tolist()]
        found = map(TeacherBox, names, scores.tolist(), corners)
        return [box for box in found if box.category in _CATEGORIES and box.score >= min_score]

    @torch.inference_mode()
    def segment_boxes(self, image: Array, boxes: Sequence[Array]) -> list[Array]:
        if not boxes:
            return []
        height, width = image.shape[:2]
        corners = np.array(boxes) / [width, height, width, height] * _SAM_SIDE_PX
        outputs = self._sam(
            pixel_values=self._normalize_image(image, (_SAM_SIDE_PX, _SAM_SIDE_PX)),
            input_boxes=torch.tensor(corners[None], dtype=torch.float32),
            multimask_output=False,
        )
        logits = outputs.pred_masks[0, :, 0].numpy()
        return [cv2.resize(plane, (width, height)) > 0 for plane in logits]

    @torch.inference_mode()
    def propagate_mask(self, images: Sequence[Array], index: int, box: Array) -> dict[int, Array]:
        """Follow the object that `box` encloses in `images[index]` through all the images."""
        session = self._video_processor.init_video_session(
            video=[image[..., ::-1].copy() for image in images]
        )
        self._video_processor.add_inputs_to_inference_session(
            session, frame_idx=index, obj_ids=1, input_boxes=[[box.tolist()]]
        )
        masks = {}
        for reverse in (False, True):
            for output in self._sam_video.propagate_in_video_iterator(
                session, start_frame_idx=index, reverse=reverse
            ):
                logits = output.pred_masks[0, 0].numpy()
                masks[output.frame_idx] = cv2.resize(logits, images[0].shape[1::-1]) > 0
        return masks
