"""The networks. Each takes real frames (n, 2, length) of any scale, and gives one score a class.

A 1-D network is built from 2-D layers of height 1 in channels-last order, which a CPU runs faster.
"""

from pyneuro.modulation.networks.alexnet import AlexNet
from pyneuro.modulation.networks.images import GoogLeNet, ResNet34, ResNet50
from pyneuro.modulation.networks.recognizer import Recognizer
from pyneuro.modulation.networks.resnet1d import ResNet1d, SyncNet

__all__ = ["NETWORKS", "Recognizer"]

NETWORKS: dict[str, type[Recognizer]] = {
    network.kind: network for network in (SyncNet, ResNet1d, AlexNet, GoogLeNet, ResNet34, ResNet50)
}
