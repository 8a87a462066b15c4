from .errors import BdxError as BdxError
