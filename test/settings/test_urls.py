import random
from urllib.parse import quote, unquote, urlsplit

import pytest

from actrec_ros.errors import SettingError
from actrec_ros.settings.urls import expand_url, extract_secrets, redact_url


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rtsp://admin:SECRET@cam:554/a?channel=2", "rtsp://cam:554/a?channel=2"),
        ("rtsp://admin:SECRET@#/?SECRET@cam/a", "rtsp://cam/a"),
        ("rtsp://me@example.org:SECRET@cam/a", "rtsp://cam/a"),
        ("http://cam/v?usr=a&pwd=SECRET&ch=1", "http://cam/v?usr=a&pwd=***&ch=1"),
        ("http://cam:81/v?user=a@b&Password=SECRET", "http://cam:81/v?user=a@b&Password=***"),
        ("rtsp://cam/user=a&password=SECRET&channel=1", "rtsp://cam/user=a&password=***&channel=1"),
        ("/dev/video0", "/dev/video0"),
    ],
)
def test_secrets_are_redacted_and_extracted(url, expected):
    template, environment = extract_secrets(url)
    assert redact_url(url) == redact_url(template) == expected
    assert "SECRET" not in template.replace("ACTREC_CAMERA_SECRET", "")
    assert unquote(expand_url(template, environment)) == url


def test_any_password_reaches_the_url_from_text_or_environment():
    rng = random.Random(0)
    for _ in range(500):
        password = "p" + "".join(rng.choices("@:/#?&%$ {}+=é1aF", k=rng.randrange(10)))
        urls = [
            expand_url("rtsp://user:${P}@cam:554/a", {"P": password}),
            expand_url(*extract_secrets(f"rtsp://user:{quote(password, safe='')}@cam:554/a")),
        ]
        if "%" not in password and "${" not in password:
            urls.append(expand_url(f"rtsp://user:{password}@cam:554/a", {}))
        for parts in map(urlsplit, urls):
            assert (parts.hostname, parts.path, unquote(parts.password)) == ("cam", "/a", password)


def test_expand_url_substitutes_whole_url_and_names_missing_variable():
    assert expand_url("${URL}", {"URL": "rtsp://a:b@cam/1"}) == "rtsp://a:b@cam/1"
    with pytest.raises(SettingError, match="variable PASSWORD"):
        expand_url("rtsp://a:${PASSWORD}@cam", {})
