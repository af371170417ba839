-- Bonds with their rotations rounded to 0.01 rad, as a packed snapshot stores them. `old_bonds` is the result of
-- build/old_bonds.sql. Adding 0 converts -0.0 to 0.0.
SELECT * REPLACE (
    round(rotation_x * 100) / 100 + 0 AS rotation_x, round(rotation_y * 100) / 100 + 0 AS rotation_y,
    round(rotation_z * 100) / 100 + 0 AS rotation_z
)
FROM old_bonds
