-- The paper's clustering as an aggregate. find_modes is a compiled function, so only hbindex defines this macro.
CREATE TEMP MACRO cluster_rotations(x, y, z) AS find_modes(
    list({'x': x::DOUBLE, 'y': y::DOUBLE, 'z': z::DOUBLE}) FILTER (isfinite(x::DOUBLE ** 2 + y::DOUBLE ** 2 + z::DOUBLE ** 2))
);
