import html


def frame(page: str) -> str:
    """A whole page for a notebook's cell. The frame keeps its styles and scripts from the notebook's."""
    return (
        '<iframe title="Flame graph" sandbox="allow-scripts" style="width: 100%; height: 520px; border: 0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )
