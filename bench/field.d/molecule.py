"""GPAW on a molecule in a box that the ranks divide, for a fixed number of iterations."""
import sys

from ase.build import molecule
from gpaw import GPAW

atoms = molecule("CH3OH", vacuum=3)
atoms.calc = GPAW(mode="fd", h=0.2, txt=None, convergence={"density": 0, "maximum iterations": int(sys.argv[1])})
atoms.get_potential_energy()
