use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

use super::*;

const CODINGS: [&str; 4] = ["gzip", "deflate", "br", "zstd"];

fn encode(coding: &str, plain: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    let mut encoder: Box<dyn Write> = match coding {
        "gzip" => Box::new(GzEncoder::new(&mut encoded, Compression::fast())),
        "deflate" => Box::new(ZlibEncoder::new(&mut encoded, Compression::fast())),
        "br" => Box::new(brotli::CompressorWriter::new(&mut encoded, 4096, 1, 22)),
        _ => Box::new(zstd::Encoder::new(&mut encoded, 1).unwrap().auto_finish()),
    };
    encoder.write_all(plain).unwrap();
    drop(encoder);
    encoded
}

fn read_model(coding: &str, body: &[u8]) -> Found {
    read_with(
        &plan(&fields(&["model"]), CAPTURE_OFF),
        BodyHead { content_encoding: coding.as_bytes(), content_type: b"" },
        body,
    )
}

#[test]
fn each_coding_is_decoded_in_any_letter_case() {
    let plain = format!(r#"{{"text":"{}","model":"m"}}"#, "words and more words ".repeat(10_000));
    for coding in CODINGS {
        let found = read_model(&coding.to_uppercase(), &encode(coding, plain.as_bytes()));
        assert_eq!(found, Found { documents: strings(&[r#"{"model":"m"}"#]), problems: vec![] }, "{coding}");
    }
}

#[test]
fn concatenated_members_and_frames_are_one_body() {
    for coding in ["gzip", "zstd"] {
        let body = [encode(coding, br#"{"mod"#), encode(coding, br#"el":"m"}"#)].concat();
        assert_eq!(read_model(coding, &body).documents, [r#"{"model":"m"}"#], "{coding}");
    }
}

#[test]
fn unknown_codings_and_corrupt_data_are_reported() {
    for coding in CODINGS.into_iter().chain(["compress", "gzip, br"]) {
        let found = read_model(coding, &[0xFF; 100]);
        assert_eq!(found, Found { documents: vec![], problems: vec![Problem::Undecodable] }, "{coding}");
    }
}

#[test]
fn a_bomb_is_refused_and_what_came_before_it_is_kept() {
    let mut body = encode("zstd", br#"{"model":"m","text":""#);
    body.extend(encode("zstd", &vec![b'a'; 8 << 20]).repeat(10_000));
    let found = read_chunks(
        &plan(&fields(&["model"]), CAPTURE_OFF),
        BodyHead { content_encoding: b"zstd", content_type: b"" },
        [&*body],
    );
    assert_eq!(found, Found { documents: strings(&[r#"{"model":"m"}"#]), problems: vec![Problem::TooLarge] });
}
