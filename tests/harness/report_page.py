"""What the tests of `bisect --report` ask of a page."""


def show(browser, page, **options):
    """Opens a page, which must ask for nothing else and raise no complaint."""
    browser.open(page, **options)
    assert [sent["request"]["url"] for sent in browser.heard("Network.requestWillBeSent")] == [page.as_uri()]
    assert browser.heard("Runtime.exceptionThrown") == browser.heard("Log.entryAdded") == []
    assert not {"undefined", "null", "NaN", "false"} & set(browser.evaluate("document.body.innerText").split())


def wave(browser, name, panel=0):
    """For each trace of a signal, the values written in it."""
    return browser.evaluate(f"""[...[...document.querySelectorAll("#waveforms-{panel} .wave")]
        .find(row => row.querySelector("code")?.textContent == {name!r}).querySelectorAll("svg > g")]
        .map(trace => [...trace.querySelectorAll("text")].map(text => text.textContent))""")
