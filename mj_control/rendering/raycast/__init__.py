"""The built-in renderer: it casts rays on the CPU, and imitates the look of MuJoCo's OpenGL renderer.

A frame is made in three stages, each a few loops over 64 rays at a time that the compiler turns into vector code:

1. `arrange` turns MuJoCo's scene into items: each geom as the camera sees it, and again as the floor mirrors it.
2. `visibility` works through the frame in blocks, finds which items cover each pixel and by how much, and queues those
   fragments with their item.
3. `shading` lights, shadows and textures an item's fragments when 64 have gathered, and adds them to the frame.

A mesh is one more shape. `meshes` and `mesh_trees` prepare it in NumPy, `mesh_rays` finds where rays meet it, and
`mesh_surface` what it is like there.

`layout` has the records that these share, and `kernel` joins them. Nothing here loads numba until a frame is drawn.
"""
