"""A photo's XMP, where drones record what EXIF has no tag for."""

from lxml import etree
from PIL import Image
from PIL.ExifTags import Base

_JPEG_MARK = b"http://ns.adobe.com/xap/1.0/\0"
_SYNTAX = ("", "xmpmeta", "xapmeta", "rdf", "description", "seq", "bag", "alt", "li")


def read_xmp(photo: Image.Image) -> dict[str, str]:
    """Each simple property, by its name in lower case and without its maker's prefix.

    Cameras write properties as attributes, and editors save them again as elements. A structure's field is
    `structure.field`, and a list gives its first item.
    """
    parser = etree.XMLParser(recover=True, resolve_entities=False)
    try:
        root = etree.fromstring(_packet(photo).strip(b"\0 \n"), parser)
    except etree.XMLSyntaxError:  # Also where there is none.
        return {}
    properties: dict[str, str] = {}
    for element in () if root is None else root.iter(etree.Element):
        path = [_local_name(outer.tag) for outer in (element, *element.iterancestors())][::-1]
        for name, value in (*element.items(), ("", element.text or "")):
            if value.strip():
                steps = (step for step in (*path, _local_name(name)) if step not in _SYNTAX)
                properties.setdefault(".".join(steps), value.strip())
    return properties


def _local_name(name: str) -> str:
    return name.replace("}", ":").rpartition(":")[2].lower()


def _packet(photo: Image.Image) -> bytes:
    """Each format has its own place for it, and Pillow has one name for them all only from version 11."""
    for _, segment in getattr(photo, "applist", ()):
        if segment.startswith(_JPEG_MARK):
            return segment.removeprefix(_JPEG_MARK)
    packet = photo.info.get("xmp") or photo.info.get("XML:com.adobe.xmp") or photo.getexif().get(Base.XMLPacket)
    return packet.encode() if isinstance(packet, str) else packet if isinstance(packet, bytes) else b""
