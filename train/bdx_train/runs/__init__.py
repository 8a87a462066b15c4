"""The run folder's format. No other package knows its files, and this one knows nothing of what is done with them."""

from .config import RunConfig
from .folder import RunFolder, folder_name
from .layout import is_remote

__all__ = ["RunConfig", "RunFolder", "folder_name", "is_remote"]
