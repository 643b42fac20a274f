"""A large matrix that is formed only if its entries are needed."""

from collections.abc import Callable

from lmscli.algebra.matrix import Matrix


class DeferredMatrix(Matrix):
    """A matrix whose shape is known at once, and whose entries come from `form` when any operation first needs them."""

    def __init__(self, shape: tuple[int, int], form: Callable[[], Matrix]) -> None:
        self.height, self.width = shape
        self._form = form

    def __getattr__(self, name: str) -> object:
        # Python calls this only for an attribute that has no value yet.
        if name not in Matrix.__slots__:
            raise AttributeError(name)
        formed = self._form()
        for slot in Matrix.__slots__:
            setattr(self, slot, getattr(formed, slot))
        return getattr(formed, name)
