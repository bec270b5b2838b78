"""Reads an array's memory through an address that has outlived it."""

import ctypes

import numpy as np


def load():
    return np.ones(100_000)  # at: allocate


def main():
    array = load()
    address = array.ctypes.data
    del array  # at: release
    print(ctypes.c_double.from_address(address).value)  # at: read


main()
