name: workers-go
description: A group of k3s workers on Hetzner Cloud, in Go
runtime: go
