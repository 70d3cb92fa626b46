"""The datasets that go by a bare name: two public sets, and a demo."""
