from suites.support.harness import ROOT

FOLDERS = ("examples", "harness", "include", "kernels", "python", "reference", "suites")


def test_every_header_opens_with_what_it_is_for():
    files = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    headers = [path for path in files if path.suffix in (".hpp", ".cuh", ".h")]
    assert headers
    assert [path for path in headers if not path.read_text().startswith(("// ", "/*"))] == []
