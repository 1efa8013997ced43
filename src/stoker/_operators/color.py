from stoker._operators.declaration import operator


@operator("color_twist")
def color_twist():
    raise NotImplementedError


@operator("hsv")
def hsv():
    raise NotImplementedError


@operator("brightness_contrast")
def brightness_contrast():
    raise NotImplementedError


@operator("color_space_conversion")
def color_space_conversion():
    raise NotImplementedError
