from . import networks as networks
from .game import Game as Game
