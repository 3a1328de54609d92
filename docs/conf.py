"""Sphinx's settings, for `make docs`."""

import mj_control

project, release = "mj_control", mj_control.__version__
html_title, html_theme, html_show_copyright = f"{project} {release}", "furo", False
html_static_path, html_css_files = ["static"], ["site.css"]
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["**.ipynb_checkpoints"]
myst_heading_anchors = 3

default_role = "code"  # docstrings use single backticks, as Markdown does
autodoc_member_order, autodoc_typehints, autodoc_preserve_defaults = "bysource", "none", True
autodoc_mock_imports = ["stable_baselines3"]
autoclass_content = "both"
napoleon_use_ivar, napoleon_attr_annotations = True, False

nb_execution_mode, nb_execution_timeout, nb_execution_raise_on_error = "force", 600, True
nb_execution_in_temp, nb_output_stderr = True, "remove"
