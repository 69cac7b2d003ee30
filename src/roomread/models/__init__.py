"""Back ends behind one small protocol. They know no benchmark."""

from roomread.models.base import Backend
from roomread.models.sequential import Model, ask
from roomread.models.spec import open_model

__all__ = ["Backend", "Model", "ask", "open_model"]
