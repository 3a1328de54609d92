from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

STARTUP_FILES = ("mj_control_stand_in.pth", "mj_control_stand_in.start", "mj_control_stand_in.py")


class BuildWithStartupFiles(build_py):
    """Puts these files at the top of site-packages, through which `mj-control run` reaches every child process."""

    def run(self):
        super().run()
        top = self.get_finalized_command("install").install_lib if self.editable_mode else self.build_lib
        for name in STARTUP_FILES:
            self.copy_file(str(Path("mj_control/compat/startup", name)), str(Path(top, name)))


setup(
    packages=find_packages(include=["mj_control*"]),
    include_package_data=False,  # which would take the folders of assets for packages
    package_data={
        "mj_control": ["py.typed"],
        "mj_control.compat": ["startup/*.py", "startup/*.pth", "startup/*.start"],
        "mj_control.suite": ["assets/*.xml", "assets/common/*.xml"],
        "mj_control.evaluation.policies": ["weights/*.npz"],
        "mj_control.evaluation.reports": ["page.html", "published.csv"],
    },
    cmdclass={"build_py": BuildWithStartupFiles},
)
