# The image decoders of twinwalk::io. They load in 3 ms in total; OpenCV's imgcodecs takes 80 ms.
twinwalk_io_link(turbojpeg turbojpeg.h libturbojpeg0-dev)
twinwalk_io_link(spng spng.h libspng-dev)
# Debian's libtiff links libjbig, which is under the GPL and must not be bundled in the wheel.
twinwalk_io_open(tiff libtiff-dev)
twinwalk_io_link(webpdemux webp/demux.h libwebp-dev)
twinwalk_io_link(stb stb/stb_image.h libstb-dev)
twinwalk_io_link(exif libexif/exif-data.h libexif-dev)
