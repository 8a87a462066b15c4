from .envelope import envelope_figure as envelope_figure
from .images import draw_image as draw_image
from .page import embed_figure as embed_figure
from .page import embed_image as embed_image
from .page import percent as percent
from .page import render_page as render_page
from .page import write_page as write_page
