"""The same guard on other frameworks. Each needs its extra, and only translates."""
