"""PoseC3D's SlowOnly network (Duan and others, 2022). Its parts are named as in the published checkpoint."""

from collections import OrderedDict
from typing import NamedTuple

import torch
from torch import nn

from roomread.experiments.action_labels.heatmaps import JOINTS
from roomread.experiments.action_labels.ntu60 import ACTIONS

#: In time, height and width.
_Triple = tuple[int, int, int]

_NO_STRIDE = (1, 1, 1)
_STEM_CHANNELS = 32
_EXPANSION = 4


class _Stage(NamedTuple):
    blocks: int
    width: int
    #: The length in time of each block's first kernel.
    kernel_frames: int
    #: That of its first block.
    stride: _Triple


_STAGES = (_Stage(4, 32, 1, (1, 2, 2)), _Stage(6, 64, 3, (1, 2, 2)), _Stage(3, 128, 3, (2, 2, 2)))


def _convolution(inputs: int, outputs: int, kernel: _Triple, stride: _Triple = _NO_STRIDE) -> nn.Module:
    padding = (kernel[0] // 2, kernel[1] // 2, kernel[2] // 2)
    convolution = nn.Conv3d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(OrderedDict(conv=convolution, bn=nn.BatchNorm3d(outputs)))


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, kernel_frames: int, stride: _Triple = _NO_STRIDE) -> None:
        super().__init__()
        outputs = width * _EXPANSION
        self.conv1 = _convolution(inputs, width, (kernel_frames, 1, 1))
        self.conv2 = _convolution(width, width, (1, 3, 3), stride)
        self.conv3 = _convolution(width, outputs, (1, 1, 1))
        self.downsample = nn.Identity() if inputs == outputs else _convolution(inputs, outputs, (1, 1, 1), stride)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        residual = self.conv1(states).relu_()
        residual = self.conv2(residual).relu_()
        residual = self.conv3(residual)
        return (residual + self.downsample(states)).relu_()


class PoseC3D(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = OrderedDict(
            conv1=_convolution(JOINTS, _STEM_CHANNELS, (1, 7, 7)),
            relu=nn.ReLU(inplace=True),
            pool=nn.MaxPool3d((1, 3, 3), stride=1, padding=(0, 1, 1)),
        )
        channels = _STEM_CHANNELS
        for number, stage in enumerate(_STAGES, 1):
            blocks = [_Bottleneck(channels, stage.width, stage.kernel_frames, stage.stride)]
            channels = stage.width * _EXPANSION
            blocks += [_Bottleneck(channels, stage.width, stage.kernel_frames) for _ in range(stage.blocks - 1)]
            layers[f"layer{number}"] = nn.Sequential(*blocks)
        self.backbone = nn.Sequential(layers)
        self.cls_head = nn.Sequential(OrderedDict(fc_cls=nn.Linear(channels, len(ACTIONS))))

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        features = self.backbone(volumes).mean(dim=(2, 3, 4))
        return self.cls_head(features)
