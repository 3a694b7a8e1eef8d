"""The built-in functions of Spark SQL that a derived column may call.

Each is deterministic and sees only its arguments. That leaves out aggregates, generators, clocks, random numbers,
reflection, and the XML functions, which can open files. A list of what is allowed stays safe when Spark adds more.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


TEXT = _names("""
    ascii base64 bit_length btrim char char_length character_length chr concat concat_ws contains crc32 decode elt
    encode endswith find_in_set format_number format_string hash hex ilike initcap instr is_valid_utf8 lcase left len
    length levenshtein like locate lower lpad ltrim luhn_check make_valid_utf8 mask md5 octet_length overlay parse_url
    position printf regexp regexp_count regexp_extract regexp_extract_all regexp_instr regexp_like regexp_replace
    regexp_substr repeat replace reverse right rlike rpad rtrim sentences sha sha1 sha2 soundex space split split_part
    startswith str_to_map substr substring substring_index to_binary to_number translate trim try_parse_url
    try_to_binary try_to_number try_url_decode ucase unbase64 unhex upper url_decode url_encode xxhash64
""")
_NUMBERS = _names("""
    abs acos acosh asin asinh atan atan2 atanh bin bit_count bit_get bround cbrt ceil ceiling conv cos cosh cot csc
    degrees e exp expm1 factorial floor getbit greatest hypot isnan least ln log log10 log1p log2 mod nanvl negative pi
    pmod positive pow power radians rint round sec shiftleft shiftright shiftrightunsigned sign signum sin sinh sqrt tan
    tanh try_add try_divide try_mod try_multiply try_subtract width_bucket
""")
_CONDITIONS_AND_CASTS = _names("""
    bigint binary boolean cast coalesce decimal double equal_null float if ifnull int isnotnull isnull nullif nullifzero
    nvl nvl2 smallint string tinyint try_cast typeof zeroifnull
""")
_COLLECTIONS = _names("""
    aggregate array array_append array_compact array_contains array_distinct array_except array_insert array_intersect
    array_join array_max array_min array_position array_prepend array_remove array_repeat array_size array_sort
    array_union arrays_overlap arrays_zip cardinality element_at exists filter flatten forall get get_json_object
    is_variant_null json_array_length json_object_keys map map_concat map_contains_key map_entries map_filter
    map_from_arrays map_from_entries map_keys map_values map_zip_with named_struct parse_json reduce size slice
    sort_array struct transform transform_keys transform_values try_element_at try_parse_json zip_with
""")
# Those whose result for a text, a date or a timestamp can depend on the time zone.
ZONED = _names("""
    convert_timezone date_format date_part date_trunc datepart extract from_csv from_json from_unixtime
    from_utc_timestamp hour make_timestamp make_timestamp_ltz minute months_between second sequence timestamp
    timestamp_micros timestamp_millis timestamp_seconds timestampadd timestampdiff to_char to_csv to_date to_json
    to_timestamp to_timestamp_ltz to_unix_timestamp to_utc_timestamp to_varchar try_to_timestamp try_variant_get
    unix_micros unix_millis unix_seconds unix_timestamp variant_get
""")
_DATES = _names("""
    add_months date date_add date_diff date_from_unix_date date_sub dateadd datediff day dayname dayofmonth dayofweek
    dayofyear last_day make_date make_dt_interval make_interval make_timestamp_ntz make_ym_interval month monthname
    next_day quarter to_timestamp_ntz trunc unix_date weekday weekofyear year
""")
ALLOWED = TEXT | _NUMBERS | _CONDITIONS_AND_CASTS | _COLLECTIONS | ZONED | _DATES
