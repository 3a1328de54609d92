from setuptools import find_packages, setup

setup(
    packages=find_packages(include=["mj_control*"]),
    include_package_data=False,  # which would take the folders of assets for packages
    package_data={
        "mj_control": ["py.typed"],
        "mj_control.suite": ["assets/*.xml", "assets/common/*.xml"],
        "mj_control.evaluation.reports": ["page.html", "published.csv"],
    },
)
