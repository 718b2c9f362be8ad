name: workers-python
description: A group of k3s workers on Hetzner Cloud, in Python
runtime:
  name: python
  options:
    virtualenv: venv
